package claims_test

import (
	"fmt"
	"time"

	"github.com/githarness/githarness/claims"
	"github.com/githarness/githarness/gitstate"
)

func ExampleRequest() {
	rules, state := gitstate.Rules{Kinds: claims.Kinds(nil)}, gitstate.NewState()
	for i, path := range []string{"src/*.go", "src/*.md", "src/main.*"} {
		paths, _ := claims.ParsePaths([]string{path})
		by := claims.Actor{Agent: fmt.Sprint("agent-", i), Holder: fmt.Sprint("worktree-", i)}
		_, err := rules.Decide(state, time.Now(), claims.Request{By: by, Task: fmt.Sprint("task-", i), Paths: paths}.Event())
		fmt.Println(path, "granted:", err == nil)
	}
	// Output:
	// src/*.go granted: true
	// src/*.md granted: true
	// src/main.* granted: false
}
