//go:build browser && bench

package e2e

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// tab is a page in Chromium. Anything in its console fails the test.
type tab struct {
	t   *testing.T
	ctx context.Context //nolint:containedctx // chromedp names a tab by a context
}

func openTab(t *testing.T) tab {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	ctx, closeBrowser := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath("chromium"), chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-component-update", true))...)
	ctx, closeTab := chromedp.NewContext(ctx)
	b, heard := tab{t, ctx}, make(chan bool)
	b.do(chromedp.EmulateViewport(1280, 800))
	messages := chromedp.Console(ctx)
	go func() {
		defer close(heard)
		for message, err := range messages {
			if err == nil {
				t.Errorf("in the console: %+v", message)
			}
		}
	}()
	t.Cleanup(func() { closeTab(); closeBrowser(); cancel(); <-heard })
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b tab) eval(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		b.t.Fatal(err)
	}
	return value
}

func (b tab) text(selector string) string {
	return b.eval(fmt.Sprintf("document.querySelector(%q).innerText", selector))
}

func (b tab) want(expression, want string) {
	b.t.Helper()
	if got := b.eval(expression); got != want {
		b.t.Errorf("%s is %s, want %s", expression, got, want)
	}
}

// look checks that the page fits a width, and keeps a picture if $SHOTS asks.
func (b tab) look(name, scheme string, width int64) {
	b.do(chromedp.EmulateViewport(width, 800))
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
	picture, shotErr := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	if err != nil || shotErr != nil {
		b.t.Fatal(err, shotErr)
	}
	if b.want("document.documentElement.scrollWidth <= innerWidth", "true"); os.Getenv("SHOTS") != "" {
		place{t: b.t}.write(filepath.Join(os.Getenv("SHOTS"), name+".png"), string(picture))
	}
}

func serveBoard(p place) string {
	cmd := p.command("githarness", "board")
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	line, _ := bufio.NewReader(out).ReadString('\n')
	return strings.TrimSpace(strings.TrimPrefix(line, "the board is at"))
}

const busyMorning = `
printf '[[owners]]\npath = "%s"\nowner = "%s"\n' services agent-a web agent-b shared/contracts shared infra ops >>.githarness.toml
echo 'locked = true' >>.githarness.toml && git commit -qam Owners && git push -q && git switch -qc logger
as() { agent=$1; shift; githarness --agent agent-$agent "$@"; }
as c claim services/a/log.go --task logger -m 'rename the logger'
mkdir -p services/a && echo x >services/a/log.go && git add . && git commit -qm Logger && as c release logger && git switch -q main
as a claim services/a --task retry -m 'add retry to the fetch step' --for 40m
as b claim 'web/**/*.tsx' --task checkout -m 'new checkout form'
as b claim shared/contracts/order.proto --task currency -m 'add a currency field' --for 15m
as c claim db/ --resource db-migrations --task orders-index -m 'index orders by date'
as d claim docs/ --task guide -m 'rewrite the setup guide' --for 1h
id() { sed 's/.*"id":"\([a-z0-9]\{8\}\)".*/\1/'; }
old=$(as a decide 'Retry in the gateway' --why 'one place to tune' --path services --json | id)
as a decide 'Retry in the client' --why 'the gateway cannot tell what is idempotent' --supersedes $old
old=$(as b decide 'Prices are whole cents' --why 'floats lose money' --path shared/contracts --json | id)
as c decide 'Prices are decimal strings' --why 'some currencies have three places' --supersedes $old
as a note 'retry is in; the timeout test still fails' --task retry`

func TestBrowserBoard(t *testing.T) {
	root, p := project(t, true)
	url, b := serveBoard(p), openTab(t)
	b.do(chromedp.Navigate(url))
	contains(t, b.text("#claims"), "Nobody holds anything")
	b.look("empty", "light", 1280)
	p.sh(busyMorning)
	b.do(chromedp.Navigate(serveBoard(p)))
	contains(t, b.text("#waiting"), "Prices are decimal strings", "githarness approve")
	contains(t, b.text("#decisions"), "replaced Retry in the gateway")
	contains(t, b.text("#unmerged"), "logger", "services/a/log.go", "retry")
	contains(t, b.text("#areas"), "currency", "locked")
	b.look("narrow", "light", 380)
	b.look("dark", "dark", 1280)
	b.look("light", "light", 1280)

	const rows = "document.querySelectorAll('#%s tbody tr').length"
	b.do(chromedp.KeyEvent("/"), chromedp.KeyEvent("\bcheckout"))
	b.want(fmt.Sprintf(rows, "claims"), "1")
	b.do(chromedp.KeyEvent(strings.Repeat("\b", 8) + "\tagent-b"))
	b.want(fmt.Sprintf(rows, "claims"), "2")
	b.eval("document.querySelector('#kind').focus()")
	b.do(chromedp.KeyEvent("decide"))
	b.want(fmt.Sprintf(rows, "events"), "1")

	b.do(chromedp.Navigate(url))
	const markup = `</script><img src=x onerror=alert(1)>`
	other := clones(root, 1)[0]
	other.run("githarness", "claim", "<i>late/", "--agent", "<u>agent", "-m", markup)
	other.run("githarness", "note", markup)
	for began := time.Now(); !strings.Contains(b.text("#events"), markup) && time.Since(began) < 20*time.Second; {
		time.Sleep(200 * time.Millisecond)
	}
	p.run("githarness", "board", "--out", "../board.html")
	for range 2 { // live, and then from the file
		contains(t, b.text("#claims"), "<i>late", "<u>agent", markup)
		b.want("document.querySelectorAll('img, u, td > i').length", "0")
		b.do(chromedp.Navigate("file://" + root.path("board.html")))
	}

	for _, c := range []struct {
		method, host string
		want         int
	}{{"GET", "localhost:1", 200}, {"GET", "board.example", 403}, {"POST", "localhost", 405}} {
		request, _ := http.NewRequest(c.method, url, nil)
		request.Host = c.host
		response, err := http.DefaultClient.Do(request)
		if err != nil || response.Body.Close() != nil || response.StatusCode != c.want {
			t.Errorf("%+v: %v %v", c, response, err)
		}
	}
}

func TestBrowserLargeBoard(t *testing.T) {
	p := busyProject(t, 1000, 1000)
	fillNotes(p, 100000)
	url, b := serveBoard(p), openTab(t)
	began := time.Now()
	b.do(chromedp.Navigate(url))
	b.want("document.querySelector('#claims b').textContent", "1001")
	t.Logf("it opened in %s, with %s bytes", time.Since(began), b.eval("performance.getEntries()[0].decodedBodySize"))
	b.want("performance.getEntries()[0].decodedBodySize < 2e6", "true")
	b.look("large", "light", 1280)
	b.eval("document.querySelector('#more-claims').focus()")
	b.do(chromedp.KeyEvent("\r"))
	b.want("document.querySelectorAll('#claims tbody tr').length", "112")
}
