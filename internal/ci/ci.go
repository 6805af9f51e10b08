// Package ci runs the gate in GitHub Actions and GitLab CI: it reads what is to be
// judged from the job's environment, and reports in the host's own forms.
package ci

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/githarness/githarness/gitstate"
	"github.com/githarness/githarness/internal/fault"
	"github.com/githarness/githarness/internal/guard"
	"github.com/githarness/githarness/internal/pipeline"
	"github.com/githarness/githarness/internal/workspace"
)

// Job is what a CI job is about.
type Job struct {
	Host pipeline.Host
	// Skip, if set, says why there is nothing to judge.
	Skip string

	head, base    gitstate.ID // base is used when there is no target
	target        string      // the branch that a request wants to land on
	branch        string
	defaultBranch string
	login         string
	fork, queue   bool
	upstream      string // the URL of the project, when the job runs in a fork
}

// Detect reads the job from the environment.
func Detect() (Job, error) {
	switch {
	case os.Getenv("GITHUB_ACTIONS") == "true":
		return gitHubJob(os.Getenv("GITHUB_EVENT_NAME"), os.Getenv("GITHUB_EVENT_PATH"))
	case os.Getenv("GITLAB_CI") != "" || os.Getenv("CI_PIPELINE_SOURCE") != "":
		return gitLabJob(), nil
	}
	return Job{}, fault.Input.New("not_ci", "this is neither GitHub Actions nor GitLab CI").
		Next("run githarness check --base origin/main --branch NAME")
}

type gitHubEnd struct {
	SHA, Ref, Label string
	Repo            struct {
		FullName string `json:"full_name"`
	}
}

type gitHubEvent struct {
	Ref, Before, After string
	Sender             struct{ Login string }
	Repository         struct {
		FullName      string `json:"full_name"`
		DefaultBranch string `json:"default_branch"`
	}
	PullRequest struct {
		Head, Base gitHubEnd
		User       struct{ Login string }
	} `json:"pull_request"`
	MergeGroup struct {
		HeadSHA string `json:"head_sha"`
		BaseSHA string `json:"base_sha"`
		BaseRef string `json:"base_ref"`
	} `json:"merge_group"`
}

func gitHubJob(name, path string) (Job, error) {
	var e gitHubEvent
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &e)
	}
	if err != nil {
		return Job{}, fault.Input.New("bad_event", "read the event in GITHUB_EVENT_PATH: %v", err).Next("run githarness check --base REV instead")
	}
	job := Job{Host: pipeline.GitHub, defaultBranch: e.Repository.DefaultBranch}
	switch pr := e.PullRequest; name {
	case "pull_request", "pull_request_target":
		job.head, job.base, job.login = gitstate.ID(pr.Head.SHA), gitstate.ID(pr.Base.SHA), pr.User.Login
		job.target, job.branch = cmp.Or(pr.Base.Ref, os.Getenv("GITHUB_BASE_REF")), cmp.Or(pr.Head.Ref, os.Getenv("GITHUB_HEAD_REF"))
		// A fork's branch may have the name of one of ours, and must not pass for it.
		if home := cmp.Or(pr.Base.Repo.FullName, e.Repository.FullName, os.Getenv("GITHUB_REPOSITORY")); !strings.EqualFold(pr.Head.Repo.FullName, home) && home != "" {
			job.fork, job.branch = true, cmp.Or(pr.Head.Label, "fork:"+job.branch)
		}
	case "merge_group":
		job.head, job.base, job.queue = gitstate.ID(e.MergeGroup.HeadSHA), gitstate.ID(e.MergeGroup.BaseSHA), true
		if job.base == "" {
			job.target, _ = gitstate.BranchName(e.MergeGroup.BaseRef)
		}
	case "push":
		job.push(cmp.Or(e.Ref, os.Getenv("GITHUB_REF")), e.Before, cmp.Or(e.After, os.Getenv("GITHUB_SHA")))
		job.login = e.Sender.Login
	default:
		return job, fault.Input.New("bad_event", "a %s event names no change to judge", name).
			Next("run on pull_request, merge_group or push, or use githarness check --base REV")
	}
	return job, nil
}

func (j *Job) push(ref, before, after string) {
	branch, isBranch := gitstate.BranchName(ref)
	j.branch, j.base, j.head = branch, gitstate.ParseID(before), gitstate.ParseID(after)
	if !isBranch || j.head == "" || gitstate.IsOwnRef(ref) {
		j.Skip = "this push puts no code on a branch"
	}
}

func gitLabJob() Job {
	mr := func(name string) string { return os.Getenv("CI_MERGE_REQUEST_" + name) }
	job := Job{Host: pipeline.GitLab, defaultBranch: os.Getenv("CI_DEFAULT_BRANCH"), login: os.Getenv("GITLAB_USER_LOGIN")}
	if job.target = mr("TARGET_BRANCH_NAME"); job.target == "" {
		ref := "refs/tags/" + os.Getenv("CI_COMMIT_TAG")
		if branch := os.Getenv("CI_COMMIT_BRANCH"); branch != "" {
			ref = gitstate.BranchRef("", branch)
		}
		job.push(ref, os.Getenv("CI_COMMIT_BEFORE_SHA"), os.Getenv("CI_COMMIT_SHA"))
		return job
	}
	job.head, job.branch = gitstate.ID(cmp.Or(mr("SOURCE_BRANCH_SHA"), os.Getenv("CI_COMMIT_SHA"))), mr("SOURCE_BRANCH_NAME")
	if mr("SOURCE_PROJECT_ID") != mr("PROJECT_ID") {
		job.fork, job.branch = true, mr("SOURCE_PROJECT_PATH")+":"+job.branch
		if os.Getenv("CI_PROJECT_ID") != mr("PROJECT_ID") {
			job.upstream = mr("PROJECT_URL")
		}
	}
	return job
}

// Configure points a workspace at the project, if the job runs in a fork of it.
func (j Job) Configure(o *workspace.Options) {
	if j.upstream != "" {
		o.Remote = "githarness-upstream"
		o.Env = append(o.Env, "GIT_CONFIG_PARAMETERS='remote."+o.Remote+".url'='"+strings.ReplaceAll(j.upstream, "'", `'\''`)+"'")
	}
}

// Run judges the job's change. It only reads from the remote.
func Run(ctx context.Context, ws *workspace.Workspace, job Job) (*guard.Report, error) {
	if !job.head.Valid() || job.base != "" && !job.base.Valid() {
		return nil, fault.Input.New("bad_event", "the job names no commit to judge").Next("run githarness check --base REV instead")
	}
	ws.Default.Name = cmp.Or(job.defaultBranch, ws.Default.Name, job.target)
	var err error
	if ws.Default.ID, err = guard.RemoteTip(ctx, ws, ws.Default.Name); err != nil {
		return nil, remedy(err)
	}
	span := guard.Span{Head: job.head, Branch: job.branch, Login: job.login, Fork: job.fork, Base: ws.Default.ID}
	span.Landing = job.queue || job.target == "" && guard.Lands(ws, job.branch)
	switch {
	case job.target != "" && job.target != ws.Default.Name:
		span.Except = []gitstate.ID{ws.Default.ID}
		span.Base, err = guard.RemoteTip(ctx, ws, job.target)
		span.Base = cmp.Or(span.Base, job.base)
	case job.target == "" && (job.queue || job.branch == ws.Default.Name):
		if span.Base = job.base; job.base == "" {
			return nil, fault.Input.New("bad_event", "this pipeline does not say where %s was before", job.branch).
				Next("run on pushes and merge requests only, or use githarness check --base REV")
		}
	}
	span.Landed = span.Landing
	span.Final = job.target != "" && !job.queue
	if span.Base == "" && err == nil {
		err = fault.Remote.New(gitstate.CodeUnreachable, "%s has no branch %s to compare with", ws.Remote, cmp.Or(job.target, ws.Default.Name))
	}
	head, headErr := guard.Locate(ctx, ws, string(span.Head))
	_, baseErr := guard.Locate(ctx, ws, string(cmp.Or(span.Base, head)))
	if err = cmp.Or(err, headErr, baseErr); err != nil {
		return nil, remedy(err)
	}
	if job.upstream != "" && ws.Repo.Shallow() {
		if err := ws.Repo.Deepen(ctx, "origin", head); err != nil {
			return nil, remedy(err)
		}
	}
	return guard.Commits(ctx, ws, span)
}

func remedy(err error) error {
	return fmt.Errorf("fetch what is to be judged: %w", fault.From(err).
		Next("let the job read the repository, and keep the checkout's credentials; fetch-depth: 0 (GitLab: GIT_DEPTH: 0) spares most fetching"))
}
