// Package faultsim is a test: a seeded simulation of berth among everything that can go wrong.
//
// The real scheduler, record encoding and watch log serve a model orchestrator over a network that
// loses, repeats, delays and reorders messages. Machines fail and return, operators meddle, and both
// sides crash. In every other run, queues, quotas and groups share the cluster.
//
// Every revision is checked against berth's promises, with arithmetic that shares nothing with the
// scheduler's. Then the faults stop, and the two sides must come to agree.
//
// A run is one goroutine on a virtual clock, so its seed replays it exactly:
//
//	go test ./service/internal/faultsim -run Faults -seed 7 -seeds 1 -narrate
//	make simulate SEEDS=2000
package faultsim
