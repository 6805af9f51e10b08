// Package term writes output for people. Whatever it is given is escaped, so
// nobody's text can act on a terminal; only a Style adds escape sequences.
package term

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"
	xterm "golang.org/x/term"

	"github.com/githarness/githarness/internal/plain"
)

// Style is a way to set text off. It has no effect without colour.
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Text is a run of text in one style.
type Text struct {
	Style Style
	Text  string
}

// Of returns text in the style.
func (s Style) Of(text string) Text { return Text{s, text} }

// Printer buffers output until Flush.
type Printer struct {
	out   *bufio.Writer
	color bool
}

// IsTerminal reports whether a stream is a terminal.
func IsTerminal[T any](stream T) bool {
	f, ok := any(stream).(*os.File)
	return ok && xterm.IsTerminal(int(f.Fd()))
}

// New returns a printer that uses colour on a terminal, unless NO_COLOR is set.
func New(w io.Writer) *Printer {
	return &Printer{out: bufio.NewWriterSize(w, 32<<10), color: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && IsTerminal(w)}
}

// Flush writes what is buffered, and reports the first failure to write.
func (p *Printer) Flush() error { return p.out.Flush() }

// A bufio.Writer keeps its first error for Flush.
func (p *Printer) raw(s string) { _, _ = p.out.WriteString(s) }

func (p *Printer) write(style Style, escaped string) {
	if p.color && style != Plain && escaped != "" {
		escaped = "\x1b[" + string(style) + "m" + escaped + "\x1b[0m"
	}
	p.raw(escaped)
}

// Line prints one line.
func (p *Printer) Line(format string, args ...any) { p.Styled(Plain, format, args...) }

// Styled prints one line in a style.
func (p *Printer) Styled(style Style, format string, args ...any) {
	p.write(style, plain.Line(fmt.Sprintf(format, args...)))
	p.raw("\n")
}

// Label prints a line that starts with a word in a style, such as "warning:".
func (p *Printer) Label(style Style, label, format string, args ...any) {
	p.write(style, plain.Line(label))
	p.Line(" "+format, args...)
}

// Block prints text that may have several lines, each behind indent.
func (p *Printer) Block(indent, text string) {
	if text = strings.TrimRight(plain.Block(text), "\n"); text != "" {
		p.raw(plain.Indent(text, indent) + "\n")
	}
}

// Row is one line of a table.
type Row struct {
	Cells []Text
	// More is printed as a block under the row's last column.
	More string
}

// Cells returns a row.
func Cells(cells ...Text) Row { return Row{Cells: cells} }

// maxColumn keeps one long cell from pushing every other row aside.
const maxColumn = 48

// Table prints rows with their columns aligned.
func (p *Printer) Table(indent string, rows []Row) {
	var widths []int
	for _, row := range rows {
		for i := range row.Cells {
			if row.Cells[i].Text = plain.Line(row.Cells[i].Text); i == len(widths) {
				widths = append(widths, 0)
			}
			if w := width(row.Cells[i].Text); w <= maxColumn {
				widths[i] = max(widths[i], w)
			}
		}
	}
	const spaces = "                                                                "
	for _, row := range rows {
		p.raw(indent)
		pad, column := 0, len(indent)
		for i, cell := range row.Cells {
			if cell.Text != "" {
				for ; pad > 0; pad -= min(pad, len(spaces)) {
					p.raw(spaces[:min(pad, len(spaces))])
				}
				p.write(cell.Style, cell.Text)
			}
			if widths[i] > 0 || cell.Text != "" {
				pad += max(0, widths[i]-width(cell.Text)) + 2
			}
			if widths[i] > 0 && i < len(row.Cells)-1 {
				column += widths[i] + 2
			}
		}
		p.raw("\n")
		if row.More != "" {
			p.Block(strings.Repeat(" ", column), row.More)
		}
	}
}

func width(s string) int {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return uniseg.StringWidth(s)
		}
	}
	return len(s)
}
