package gitstate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// batch is the commits that one push will carry.
type batch struct {
	log     *Log
	parent  ID
	state   *State
	steps   []step
	tickets []*ticket
	relayed []refUpdate // deletes the requests of other clones that it deals with
	// held counts the bytes of the steps' objects, and store writes some early.
	held  int
	store func([]object) error
	retry bool // the publisher's own ticket is to be judged after this push
}

// step is one event with what applying it did.
type step struct {
	Entry
	parents  []ID   // set only for a repair
	email    string // set only for another clone's event
	tree     ID
	objects  []object
	branches []branchChange
}

func (l *Log) newBatch(ctx context.Context, tip Commit) (*batch, error) {
	state, err := l.open(ctx, tip)
	return l.batchOn(ctx, tip.ID, state), err
}

func (l *Log) batchOn(ctx context.Context, parent ID, state *State) *batch {
	store := func(objects []object) error {
		w, err := l.repo.startWriter(ctx, l.Remote == "")
		if err != nil {
			return err
		}
		return w.write(ctx, objects)
	}
	return &batch{log: l, parent: parent, state: state, store: store}
}

// add judges the requests, all or nothing, after those already in the batch.
func (b *batch) add(requests ...Event) error {
	restore, mark := b.state.checkpoint(), len(b.steps)
	err := b.log.Rules.decide(b.state, b.log.Now(), requests, func(e Event) error {
		return cmp.Or(e.Check(), b.record(e, b.log.Rules.Describe(e)))
	})
	if err != nil {
		restore()
		b.steps = b.steps[:mark]
	}
	return err
}

func (b *batch) record(e Event, summary string) error {
	b.log.judged.Add(1)
	tree, objects, err := b.state.seal()
	b.steps = append(b.steps, step{Entry: Entry{Event: e, Summary: summary}, tree: tree, objects: objects, branches: b.state.branches})
	b.state.branches = nil
	for _, o := range objects {
		b.held += len(o.data)
	}
	if err != nil || b.held < maxHeld {
		return err
	}
	objects, b.held = nil, 0
	for i := range b.steps {
		objects, b.steps[i].objects = append(objects, b.steps[i].objects...), nil
	}
	return b.store(objects)
}

// maxHeld bounds a large import's memory: each event has its own copy of the files
// that it changes.
const maxHeld = 32 << 20

// write stores the batch as commits and returns the last.
func (b *batch) write(ctx context.Context, w *objectWriter) (Commit, error) {
	repo := b.log.repo
	sign := repo.ConfigBool("commit.gpgsign")
	var objects []object
	for _, s := range b.steps {
		objects = append(objects, s.objects...)
	}
	if sign {
		if err := w.write(ctx, objects); err != nil {
			return Commit{}, err
		}
	}
	c := Commit{ID: b.parent}
	for i := range b.steps {
		s := &b.steps[i]
		parents := s.parents
		if parents == nil && c.ID != "" {
			parents = []ID{c.ID}
		}
		c = Commit{Tree: s.tree, Parents: parents, Message: message(s.Event, s.Summary, s.tree)}
		c.Author, c.Committer = repo.people(s.Event)
		c.Author.Email = cmp.Or(s.email, c.Author.Email)
		if sign {
			var err error
			if c.ID, err = repo.signedCommit(ctx, c); err != nil {
				return Commit{}, fmt.Errorf("sign the log's commit, as commit.gpgSign asks: %w", err)
			}
		} else {
			o := repo.hash.encodeCommit(c)
			c.ID, objects = o.id, append(objects, o)
		}
		s.Commit = c.ID
	}
	if sign {
		return c, nil
	}
	return c, w.write(ctx, objects)
}

// people names the agent as author and the git user as committer, which is who
// hosts check. Git's guess at a missing address would leak the host's name.
func (r *Repo) people(e Event) (author, committer Person) {
	name, email := r.User()
	email = cmp.Or(email, "agent@githarness.invalid")
	return Person{e.Agent, email, e.When()}, Person{cmp.Or(name, e.Agent), email, e.Time}
}

// User returns the git user's name and address as configured, each perhaps empty.
func (r *Repo) User() (name, email string) {
	return cmp.Or(r.getenv("GIT_AUTHOR_NAME"), r.Config("user.name")), cmp.Or(r.getenv("GIT_AUTHOR_EMAIL"), r.Config("user.email"))
}

func (r *Repo) getenv(name string) string {
	for _, pair := range slices.Backward(r.git.env) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

func (r *Repo) signedCommit(ctx context.Context, c Commit) (ID, error) {
	args := []string{"-c", "i18n.commitEncoding=UTF-8", "commit-tree", "-S", string(c.Tree)}
	for _, parent := range c.Parents {
		args = append(args, "-p", string(parent))
	}
	git := r.git
	for role, p := range map[string]Person{"AUTHOR": c.Author, "COMMITTER": c.Committer} {
		git = git.with("GIT_"+role+"_NAME="+p.Name, "GIT_"+role+"_EMAIL="+p.Email, "GIT_"+role+"_DATE="+p.When.Format(time.RFC3339))
	}
	// A signing program may wait for a passphrase that nobody is there to type.
	ctx, cancel := context.WithTimeout(ctx, r.options.Timeout)
	defer cancel()
	cmd := git.command(ctx, args...)
	cmd.Stdin = strings.NewReader(c.Message)
	r.allowPrompts(cmd)
	out, err := capture(ctx, cmd)
	return ID(strings.TrimSpace(string(out))), err
}

// branchUpdates returns the branches to create, each at the commit of its event
// and on condition that it is new, and those to delete.
func (b *batch) branchUpdates() (create, remove []refUpdate) {
	for _, s := range b.steps {
		for _, change := range s.branches {
			ref := headsPrefix + BranchPrefix + change.name
			made := slices.IndexFunc(create, func(u refUpdate) bool { return u.ref == ref })
			switch {
			case !validBranchName(change.name):
			case change.create && made < 0:
				create = append(create, refUpdate{ref: ref, to: s.Commit, check: true})
			case !change.create && made >= 0:
				create = slices.Delete(create, made, made+1)
			case !change.create:
				remove = append(remove, refUpdate{ref: ref})
			}
		}
	}
	return create, remove
}

// validBranchName admits only flat, lower-case names, which cannot collide on
// any file system, and keeps text from the log out of git's command line.
func validBranchName(name string) bool {
	return name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}

func (b *batch) entries() map[string]Entry {
	entries := make(map[string]Entry, len(b.steps))
	for _, s := range b.steps {
		entries[s.ID] = s.Entry
	}
	return entries
}
