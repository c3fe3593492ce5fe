// Package history tells what happened to a pod.
//
// It keeps nothing of its own. The watch log has each change with the record before it, and a record's
// version is the revision that wrote it, so a pod's changes form a chain that can be followed backwards.
// Events are the differences along that chain. Where the log ends, the oldest record tells what it can.
package history

import (
	"slices"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/service/internal/watch"
)

const maxEvents = 100

// A Reader reads histories from one cluster's log.
type Reader struct {
	log      *watch.Log
	profiles []string
}

// NewReader returns a reader for the cluster that has this log and these settings.
func NewReader(log *watch.Log, settings model.Settings) Reader {
	profiles := []string{model.ProfileSpread, model.ProfilePack, model.ProfilePackGPU}
	for _, own := range settings.Profiles {
		profiles = append(profiles, own.Name)
	}
	return Reader{log, profiles}
}

// Of returns the history that led to a committed record.
func (r Reader) Of(pod *model.Pod) *pb.PodHistory { return r.leadingTo(pod, nil) }

// OfGone returns the history of the last pod to answer to ref that had gone by some revision, or nil
// if the log has none.
func (r Reader) OfGone(ref core.PodRef, revision int64) *pb.PodHistory {
	for entry, ok := r.log.At(revision); ok; entry, ok = r.log.At(entry.Revision - 1) {
		for _, change := range slices.Backward(entry.Pods) {
			if change.Removal != 0 && change.After.Key == ref.Key && (ref.UID == "" || ref.UID == change.After.UID) {
				history := r.leadingTo(change.Before, r.eventsOf(change, entry))
				history.Uid = change.After.UID
				return history
			}
		}
	}
	return nil
}

// leadingTo puts the events that led to a record, which may be nil, before some later ones.
func (r Reader) leadingTo(record *model.Pod, events []*pb.PodEvent) *pb.PodHistory {
	history := &pb.PodHistory{}
	if record != nil {
		history.Uid = record.UID
	}
	for record != nil && len(events) < maxEvents {
		entry, _ := r.log.At(record.Version)
		change, ok := lastChangeTo(record.Key, entry)
		if !ok {
			break
		}
		record, events = change.Before, append(r.eventsOf(change, entry), events...)
	}
	if record != nil {
		events = append(r.eventsOf(core.PodChange{After: record}, watch.Entry{}), events...)
	}
	history.Incomplete = record != nil || len(events) > maxEvents
	history.Events = events[max(0, len(events)-maxEvents):]
	return history
}

// lastChangeTo finds the change to the pod that a revision left holding a name.
func lastChangeTo(key model.Key, entry watch.Entry) (core.PodChange, bool) {
	for _, change := range slices.Backward(entry.Pods) {
		if change.After.Key == key {
			return change, true
		}
	}
	return core.PodChange{}, false
}
