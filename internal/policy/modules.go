package policy

// Module is the contract of one part of the code.
type Module struct {
	Name  string   `json:"name" policy:"required"`
	Paths Patterns `json:"paths" policy:"required"`
	Owner []string `json:"owner,omitempty"`
	// Owns is the one thing that it is responsible for.
	Owns    string   `json:"owns,omitempty"`
	MustNot []string `json:"must_not,omitempty"`
	Inputs  []string `json:"inputs,omitempty"`
	// Artifact is what it produces, and ArtifactOwner who has that afterwards.
	Artifact      string   `json:"artifact,omitempty"`
	ArtifactOwner string   `json:"artifact_owner,omitempty"`
	MayRead       Patterns `json:"may_read,omitempty"`
	// MayChange is what its tasks may change besides Paths.
	MayChange Patterns `json:"may_change,omitempty"`
	MaySend   []string `json:"may_send,omitempty"`
	// Check names the command that accepts its work.
	Check   string   `json:"check,omitempty"`
	AskWhen []string `json:"ask_when,omitempty"`
	// Interface is its public files, which change only by a cited decision.
	Interface Patterns `json:"interface,omitempty"`
}

// Module returns the module with a name, or nil.
func (p *Policy) Module(name string) *Module {
	for i := range p.Modules {
		if p.Modules[i].Name == name {
			return &p.Modules[i]
		}
	}
	return nil
}
