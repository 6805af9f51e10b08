package gitstate

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/githarness/githarness/internal/fault"
	"github.com/githarness/githarness/internal/plain"
	"github.com/githarness/githarness/internal/secrets"
)

// Limits on one event, in bytes.
const (
	MaxText  = 64 << 10
	MaxEvent = 512 << 10
)

// Event is one entry of the log, and also the request for that entry.
type Event struct {
	// ID is random and survives retries. Append fills it in if it is empty.
	ID   string `json:"id"`
	Kind string `json:"kind"`
	// Time is when the rules judged the event, by the writer's clock.
	Time time.Time `json:"time"`
	// Written is when an event that waited offline was asked for.
	Written time.Time `json:"written,omitzero"`
	Agent   string    `json:"agent"`
	// Holder names the worktree that asked, without revealing where it is.
	Holder string   `json:"holder,omitempty"`
	Task   string   `json:"task,omitempty"`
	Text   string   `json:"text,omitempty"`
	Paths  []string `json:"paths,omitempty"`
	// Policy is the blob id of the policy file that the event was judged by.
	Policy ID `json:"policy,omitempty"`
	// Data holds what is particular to the kind.
	Data json.RawMessage `json:"data,omitempty"`
}

// NewID returns an event id: 60 random bits in lower-case base 32.
func NewID() string { return strings.ToLower(rand.Text()[:12]) }

// When returns the time at which the event's author acted.
func (e Event) When() time.Time {
	if e.Written.IsZero() {
		return e.Time
	}
	return e.Written
}

// ErrNewer is returned for an event with a kind or fields that this version
// does not know. Its effect on the state is then taken on trust.
var ErrNewer = errors.New("written by a newer githarness")

// WithData returns e carrying data, which must be a plain struct.
func WithData[T any](e Event, data T) Event {
	if e.Data = encodeJSON(data); string(e.Data) == "{}" {
		e.Data = nil
	}
	return e
}

// DataOf decodes an event's data. With ErrNewer it still returns the known fields.
func DataOf[T any](e Event) (T, error) {
	var data T
	if len(e.Data) == 0 {
		return data, nil
	}
	err := decodeStrict(e.Data, &data)
	if err != nil {
		return data, fmt.Errorf("read the data of event %s: %w", e.ID, err)
	}
	return data, nil
}

func decodeStrict[T any](raw []byte, into *T) error {
	rest, err := fastjson.Parse(raw, into, fastjson.DisallowUnknownFields)
	if err == nil && len(rest) == 0 {
		return nil
	}
	*into = *new(T)
	return cmp.Or(json.Unmarshal(raw, into), ErrNewer)
}

// encodeJSON gives the one spelling of a value that the log uses. Replay compares
// bytes, so this is part of the stored format.
func encodeJSON[T any](value T) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(fmt.Sprintf("gitstate: %T cannot be stored: %v", value, err))
	}
	return plain.JSON(bytes.TrimSuffix(out.Bytes(), []byte("\n")))
}

// Check refuses an event that must not enter the log, whatever its kind.
func (e Event) Check() error {
	encoded := string(encodeJSON(e))
	switch {
	case len(e.Text) > MaxText || len(encoded) > MaxEvent:
		return fault.Input.New("too_large", "this %s is too large: the limits are %d KiB of text and %d KiB in all",
			e.Kind, MaxText>>10, MaxEvent>>10).Next("keep long material in the repository and refer to it")
	case !utf8.ValidString(e.Text):
		return fault.Input.New("bad_text", "the text is not UTF-8").Next("convert it, for example with iconv")
	case e.ID == "" || e.Kind == "" || e.Agent == "":
		return fault.Input.New("bad_event", "an event needs an id, a kind and an agent").Next("set them")
	}
	// An escape such as \n must not hide where a word begins.
	if kind := secrets.Find(strings.NewReplacer(`\n`, " ", `\r`, " ", `\t`, " ").Replace(encoded)); kind != "" {
		return fault.Input.New("secret", "this %s holds what looks like %s, and the log can never forget", e.Kind, kind).
			Next("say where the credential is kept instead; nothing was recorded")
	}
	return nil
}

// Entry is an event as it stands in the log.
type Entry struct {
	Event
	Commit  ID     // "" while the event is queued
	Summary string // one line for people
}

const (
	eventTrailer = "Githarness-Event: "
	treeTrailer  = "Githarness-Tree: "
)

// message words the commit for an event. The text is indented so that nothing in
// it can pass for a trailer.
func message(e Event, summary string, tree ID) string {
	text := plain.Line(plain.Clip(summary, 160)) + "\n\n"
	if e.Text != "" && !strings.HasSuffix(text, e.Text+"\n\n") {
		text += plain.Indent(plain.Block(e.Text), "  ") + "\n\n"
	}
	return text + "[skip ci]\n\n" + eventTrailer + string(encodeJSON(e)) + "\n" + treeTrailer + string(tree) + "\n"
}

// readEntry reads the event in a commit. It fails for a commit that githarness
// did not write or that was edited since, and gives ErrNewer with a usable entry.
func readEntry(c Commit) (Entry, error) {
	entry := Entry{Commit: c.ID}
	entry.Summary, _, _ = strings.Cut(c.Message, "\n")
	at := strings.LastIndex(c.Message, "\n"+eventTrailer)
	if at < 0 {
		return entry, errors.New("it records no event")
	}
	encoded, trailers, _ := strings.Cut(c.Message[at+1+len(eventTrailer):], "\n")
	if !strings.Contains("\n"+trailers+"\n", "\n"+treeTrailer+string(c.Tree)+"\n") {
		return entry, errors.New("its files are not the ones that its message names")
	}
	err := decodeStrict([]byte(encoded), &entry.Event)
	if err != nil && !errors.Is(err, ErrNewer) || entry.ID == "" || entry.Kind == "" {
		return entry, errors.New("its event cannot be read")
	}
	return entry, err
}

// sealed is readEntry for callers that can live with unknown fields.
func sealed(c Commit) (Entry, error) {
	entry, err := readEntry(c)
	if errors.Is(err, ErrNewer) {
		err = nil
	}
	return entry, err
}
