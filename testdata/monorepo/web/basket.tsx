export const Basket = () => <ul />;
