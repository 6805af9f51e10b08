//go:build hosts || torture || bench

package e2e

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

// gitea is a real Gitea on loopback. Every user's password is giteaPassword.
type gitea struct {
	place
	url  string
	user *syscall.Credential // Gitea refuses to run as root
}

const giteaPassword = "only-for-this-test-1"

func startGitea(t *testing.T, users ...string) *gitea {
	t.Helper()
	binary, err := exec.LookPath("gitea")
	dir, dirErr := os.MkdirTemp("", "gitea-")
	listener, listenErr := net.Listen("tcp", "127.0.0.1:0")
	if err = cmp.Or(err, dirErr, listenErr); err != nil {
		t.Fatalf("%v (.ci/run installs the tools that this suite needs)", err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	_ = listener.Close()
	g := &gitea{place: place{t, dir, []string{"HOME=" + dir, "GITEA_WORK_DIR=" + dir, "USER=nobody", "GIT_CONFIG_GLOBAL=" + dir + "/data/home/.gitconfig"}}, url: "http://127.0.0.1:" + port}
	g.write("custom/conf/app.ini", fmt.Sprintf("[database]\nDB_TYPE=sqlite3\nSQLITE_JOURNAL_MODE=WAL\nSQLITE_TIMEOUT=20000\n"+
		"[security]\nINSTALL_LOCK=true\nPASSWORD_HASH_ALGO=pbkdf2_v1\n"+
		"[server]\nHTTP_ADDR=127.0.0.1\nHTTP_PORT=%s\nROOT_URL=%s\nDISABLE_SSH=true\nOFFLINE_MODE=true\nLFS_START_SERVER=true\n"+
		"[cron.update_checker]\nENABLED=false\n[actions]\nENABLED=false\n[log]\nLEVEL=error\n", port, g.url))
	g.run("cp", "-L", binary, "gitea")
	if os.Geteuid() == 0 {
		g.user = &syscall.Credential{Uid: 65534, Gid: 65534}
		g.run("chown", "-R", "65534:65534", dir)
	}
	g.as(".", "./gitea", "migrate")
	for _, user := range users {
		g.as(".", "./gitea", "admin", "user", "create", "--admin", "--must-change-password=false", "--username", user, "--password", giteaPassword, "--email", user+"@example.com")
	}
	server := g.command("./gitea", "web")
	server.SysProcAttr = &syscall.SysProcAttr{Credential: g.user, Setpgid: true}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = syscall.Kill(-server.Process.Pid, syscall.SIGKILL)
		_ = server.Wait()
	})
	g.until(users[0], "GET", "/version", "")
	return g
}

// as runs a command as the user that Gitea runs as.
func (g *gitea) as(dir string, args ...string) {
	g.t.Helper()
	cmd := g.at(dir).command(args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: g.user}
	if out, err := cmd.CombinedOutput(); err != nil {
		g.t.Fatalf("%q: %v\n%s", args, err, out)
	}
}

func (g *gitea) call(user, method, path, body string) (int, string) {
	request, err := http.NewRequest(method, g.url+"/api/v1"+path, strings.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	request.SetBasicAuth(user, giteaPassword)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close() //nolint:errcheck // only read
	var text bytes.Buffer
	_, _ = io.Copy(&text, response.Body)
	return response.StatusCode, text.String()
}

// until repeats a call while Gitea is starting, or is still checking a pull request.
func (g *gitea) until(user, method, path, body string) string {
	g.t.Helper()
	for tries := 0; ; tries++ {
		status, text := g.call(user, method, path, body)
		if status/100 == 2 {
			return text
		}
		if tries == 150 || status != 0 && status != http.StatusMethodNotAllowed {
			g.t.Fatalf("%s %s: %d %s", method, path, status, text)
		}
		time.Sleep(200 * time.Millisecond)
	}
}

// host makes OWNER/project with a first commit and a log, and returns its URL.
func (g *gitea) host(root place, owner, policy string) string {
	g.t.Helper()
	g.until(owner, "POST", "/user/repos", `{"name": "project", "private": true, "default_branch": "main"}`)
	url := g.url + "/" + owner + "/project.git"
	first := g.clone(root, url, owner, "first")
	first.write(".githarness.toml", policy)
	first.write("core/engine.go", "engine\n")
	first.sh("git add . && git commit -qm Start && git push -qu origin main && githarness init && git commit -qam 'Record the remote' && git push -q")
	return url
}

// clone signs in through a credential helper, as a person's clone does.
func (g *gitea) clone(root place, url, user, name string) place {
	g.t.Helper()
	root.run("git", "clone", "-q", "-c", fmt.Sprintf("credential.helper=!printf 'username=%s\\npassword=%s\\n' #", user, giteaPassword), url, name)
	return root.at(name)
}

func (g *gitea) repository(owner string) string {
	return "data/gitea-repositories/" + owner + "/project.git"
}
