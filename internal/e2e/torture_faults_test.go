//go:build torture

package e2e

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func faults() []string {
	return []string{"kill", "kill", "kill", "cut-before", "cut-after", "late", "hang", "stale-lock", "full-disk"}
}

// faultyBare makes a bare repository misbehave for a client whose $FAULT says so.
func faultyBare(remote place, clients []place) {
	remote.write("hooks/pre-receive", "#!/bin/sh\ncase $FAULT in cut-before) kill -9 $PPID;; late) sleep 1.5;; esac\n")
	remote.write("hooks/reference-transaction", "#!/bin/sh\nif [ \"$FAULT $1\" = 'cut-after committed' ] && grep -q githarness/log; then kill -9 $PPID; fi\n")
	// A session of its own keeps the server alive when its client is killed, and its
	// output goes through cat so that it can go on writing.
	remote.write("serve", "#!/bin/sh\n[ \"$FAULT\" != hang ] || sleep 3\nulimit -S -f unlimited\nexec setsid -w sh -c 'git \"$0\" \"$1\" 2>/dev/null | { cat; cat >/dev/null; }' \"$@\"\n")
	for _, p := range clients {
		p.run("git", "config", "remote.origin.receivepack", remote.path("serve")+" receive-pack")
		p.run("git", "config", "remote.origin.uploadpack", "[ \"$FAULT\" != hang ] || sleep 3; git-upload-pack")
	}
}

// faultyProxy does the same in front of an HTTP host, by the header X-Fault.
func faultyProxy(t *testing.T, host string) string {
	target, _ := url.Parse(host)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fault := r.Header.Get("X-Fault")
		if fault == "hang" {
			time.Sleep(3 * time.Second)
		}
		body, _ := io.ReadAll(r.Body)
		r = r.Clone(context.WithoutCancel(r.Context()))
		r.Body = io.NopCloser(bytes.NewReader(body))
		switch pushing := r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "receive-pack"); {
		case pushing && fault == "cut-before":
		case pushing && fault == "cut-after":
			proxy.ServeHTTP(httptest.NewRecorder(), r)
		case pushing && fault == "late":
			time.AfterFunc(1500*time.Millisecond, func() { proxy.ServeHTTP(httptest.NewRecorder(), r.WithContext(context.Background())) })
		default:
			proxy.ServeHTTP(w, r)
			return
		}
		panic(http.ErrAbortHandler)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// clearLocks does what a host's operator would about the locks of a crashed server.
func clearLocks(repository string, age time.Duration) {
	_ = filepath.WalkDir(repository, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Name() == "objects" {
			return fs.SkipDir
		}
		if info, err := os.Stat(path); err == nil && (strings.HasSuffix(path, ".lock") || strings.HasSuffix(path, "packed-refs.new")) && time.Since(info.ModTime()) > age {
			_ = os.Remove(path)
		}
		return nil
	})
}
