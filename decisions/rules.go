package decisions

import "github.com/githarness/githarness/gitstate"

// Kinds returns the rules for notes.
func Kinds() map[string]gitstate.Kind {
	return map[string]gitstate.Kind{KindNote: noteKind()}
}
