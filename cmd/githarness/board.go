package main

import (
	"cmp"
	"context"

	"github.com/urfave/cli/v2"

	"github.com/githarness/githarness/internal/board"
	"github.com/githarness/githarness/internal/overview"
	"github.com/githarness/githarness/internal/term"
)

func (a *app) boardCommand() *cli.Command {
	return &cli.Command{
		Name: "board", Category: groupClaim, Usage: "Show claims, decisions and progress on one live web page",
		Description: "It is read-only, listens on 127.0.0.1, and makes no outside requests. Ctrl-C ends it.",
		UsageText:   "githarness board\ngitharness board --out board.html",
		Flags: []cli.Flag{
			&cli.IntFlag{Name: "port", Usage: "listen on port `N` instead of any free one"},
			&cli.StringFlag{Name: "out", Usage: "write one self-contained `FILE` instead of serving"}, offlineFlag(),
		},
		Action: a.action(0, 0, func(c call) (result, error) {
			o, err := overview.Gather(c.ctx, c.ws)
			if err != nil {
				return nil, err
			}
			if file := c.String("out"); file != "" {
				page, err := board.Page(o, false)
				if err == nil && file == "-" {
					_, err = a.stdout.Write(page)
					return nil, err
				} else if err == nil {
					err = board.Write(file, page)
				}
				return boardResult{File: file}, err
			}
			return nil, a.serveBoard(c)
		}),
	}
}

func (a *app) serveBoard(c call) error {
	listener, err := board.Listen(c.ctx, c.Int("port"))
	if err != nil {
		return err
	}
	a.result = boardResult{URL: "http://" + listener.Addr().String() + "/"}
	a.report(c.ctx, nil)
	a.result = nil
	return board.Serve(c.ctx, listener, func(ctx context.Context) (*overview.Overview, error) {
		ws, err := c.ws.Elsewhere(ctx, "")
		if err != nil {
			return nil, err
		}
		defer ws.Close()
		return overview.Gather(ctx, ws)
	})
}

type boardResult struct {
	URL  string `json:"url,omitempty"`
	File string `json:"file,omitempty"`
}

func (r boardResult) print(p *term.Printer) {
	p.Label(term.Green, "the board is at", "%s", cmp.Or(r.URL, r.File))
}
