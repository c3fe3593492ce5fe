// Package failover is a test: three processes of `berth serve` on a real etcd of three members, all
// on loopback, under faults. It needs the build tag etcd, and etcd on PATH.
//
// Clients write labels and compete for a few exclusive slots, through every replica, while leaders
// are killed, frozen and cut off. Porcupine then checks that what they saw is linearizable. Watchers
// move from replica to replica by cursor, and must all see the same changes: every one that was
// acknowledged, once and in order, and none that was refused or never asked for.
//
// The seed chooses the faults and their victims. It cannot replay the timing.
//
//	make faults FAULTS=105 SEED=7
//	make bench-etcd
package failover
