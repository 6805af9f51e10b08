// Package rules assembles every kind of event, and binds them to the policy.
// The writer, fsck and the server all take their rules from here.
package rules

import (
	"cmp"
	"maps"

	"github.com/githarness/githarness/claims"
	"github.com/githarness/githarness/claims/ownership"
	"github.com/githarness/githarness/claims/pattern"
	"github.com/githarness/githarness/decisions"
	"github.com/githarness/githarness/decisions/memory"
	"github.com/githarness/githarness/gitstate"
	"github.com/githarness/githarness/internal/evidence"
	"github.com/githarness/githarness/internal/fault"
	"github.com/githarness/githarness/internal/plain"
	"github.com/githarness/githarness/internal/policy"
	"github.com/githarness/githarness/internal/tasks"
)

// PolicyOf returns the policy by which an event is judged.
type PolicyOf func(e gitstate.Event) (*policy.Policy, error)

// New returns the rules of a githarness log.
func New(policyOf PolicyOf) gitstate.Rules {
	taskRules := tasks.Rules{Policy: policyOf, Approval: policyOf.admitApprover}
	kinds := claims.Kinds(func(s *gitstate.State, e gitstate.Event, by claims.Actor, paths []pattern.Pattern) error {
		return cmp.Or(policyOf.admitClaim(e, by, paths), taskRules.Admit(s, e, paths))
	})
	maps.Copy(kinds, ownership.Kinds())
	maps.Copy(kinds, decisions.Kinds(policyOf.admitApprover))
	maps.Copy(kinds, memory.Kinds())
	maps.Copy(kinds, evidence.Kinds())
	taskRules.Extend(kinds)
	return gitstate.Rules{Kinds: kinds, Audit: claims.Audit}
}

func (policyOf PolicyOf) admitClaim(e gitstate.Event, by claims.Actor, paths []pattern.Pattern) error {
	p, err := policyOf(e)
	if err != nil || !p.HasLocks() {
		return err
	}
	author := ownership.Author{Agent: by.Agent, Email: by.Email, Person: by.Email != ""}
	for _, path := range paths {
		if example, rule := p.Ownership().LockedAgainst(path, author); rule != nil {
			refusal := fault.Refused.New("locked", "%s is locked: only %s may change it", example, plain.List(rule.Owners, 5))
			if rule.Note != "" {
				refusal.With(`"` + rule.Note + `"`)
			}
			return refusal.Next("leave the locked paths out, or ask an owner to make the change")
		}
	}
	return nil
}

func (policyOf PolicyOf) admitApprover(e gitstate.Event, by decisions.Approver) error {
	p, err := policyOf(e)
	switch {
	case err != nil:
		return err
	case p.Agents[e.Agent] != nil:
		return fault.Refused.New("not_a_person", "the policy says that %s is an agent, and only a person may approve", e.Agent).Next("ask a person")
	case len(p.Approvers) > 0 && !p.Ownership().Lists(p.Approvers, e.Agent, by.Email):
		return fault.Refused.New("not_an_approver", "%s is not among the approvers", e.Agent).Next("ask %s", plain.List(p.Approvers, 5))
	}
	return nil
}
