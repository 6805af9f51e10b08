// Package e2e tests the built binary from outside, with real git: fleets of
// clones, real hosts and runners, injected faults, and the benchmarks. The slow
// suites are behind build tags, each with a target in the Makefile.
package e2e
