package audit

import (
	"path"
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/service/internal/yamlfile"
)

// A level is how much of a call is recorded. Each has all of the one before.
type level int

const (
	levelNone level = iota
	levelMetadata
	levelRequest
	levelResponse
)

var levelNames = []string{"none", "metadata", "request", "response"}

// Policy gives each call the level of the first rule that matches it, or else metadata.
type Policy struct{ rules []rule }

// A rule matches a call that is in both of its lists. An empty list has everything.
type rule struct {
	level          level
	callers, calls []string
}

// DefaultPolicy leaves out heartbeats, which would soon push all else out of the log.
func DefaultPolicy() *Policy {
	return &Policy{[]rule{{level: levelNone, calls: []string{path.Base(pb.NodeService_Heartbeat_FullMethodName)}}}}
}

func (p *Policy) level(caller, call string) level {
	has := func(list []string, name string) bool { return len(list) == 0 || slices.Contains(list, name) }
	for _, r := range p.rules {
		if has(r.callers, caller) && has(r.calls, call) {
			return r.level
		}
	}
	return levelMetadata
}

// ParsePolicy reads the contents of a policy file.
func ParsePolicy(path string, data []byte) (*Policy, error) {
	const knownLevels = "write none, metadata, request or response"
	document, err := yamlfile.Decode(path, data)
	if err != nil {
		return nil, err
	}
	root, policy, groups := yamlfile.Root(path, document), new(Policy), callGroups()
	for _, item := range root.Fields("rules")["rules"].Required("list some, or write rules: []").List() {
		fields := item.Fields("level", "callers", "calls")
		r := rule{level: level(slices.Index(levelNames, fields["level"].Required(knownLevels).Text()))}
		if r.level < 0 {
			fields["level"].Failf("%q is not a level; %s", fields["level"].Text(), knownLevels)
		}
		for _, caller := range someOf(fields["callers"]) {
			r.callers = append(r.callers, caller.Text())
		}
		for _, call := range someOf(fields["calls"]) {
			if groups[call.Text()] == nil {
				call.Failf("%q is not a call; write one such as SubmitPods, or reads, or writes", call.Text())
			}
			r.calls = append(r.calls, groups[call.Text()]...)
		}
		policy.rules = append(policy.rules, r)
	}
	return policy, root.Err()
}

// someOf refuses an empty list, which could be meant as nothing or as everything.
func someOf(list yamlfile.Value) []yamlfile.Value {
	items := list.List()
	if list.Given() && len(items) == 0 {
		list.Failf("is empty; name some, or leave it out to match all")
	}
	return items
}

// callGroups returns the calls that each word in a policy stands for.
func callGroups() map[string][]string {
	groups := map[string][]string{}
	protoregistry.GlobalFiles.RangeFilesByPackage(pb.File_berth_v1_error_proto.Package(), func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			methods := file.Services().Get(i).Methods()
			for j := range methods.Len() {
				method, group := methods.Get(j), "writes"
				if method.Options().(*descriptorpb.MethodOptions).GetIdempotencyLevel() == descriptorpb.MethodOptions_NO_SIDE_EFFECTS {
					group = "reads"
				}
				name := string(method.Name())
				groups[name], groups[group] = []string{name}, append(groups[group], name)
			}
		}
		return true
	})
	return groups
}
