package table

import (
	"cmp"
	"fmt"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/intake"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/short"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// A row gathers the cells of one node or pod.
type row struct {
	separator rune // the file's, which hints at how it writes numbers

	name, uid, os, arch string
	labels, resources   map[string]string
	forms               short.Forms

	priority, gpuMilli string // whole numbers, checked when read

	// One of these is set, and takes the cells that only its kind has.
	node *pb.NodeSpec
	pod  *pb.PodSpec
}

func (r *row) begin(k kind) {
	if k == nodes {
		r.node = &pb.NodeSpec{}
	} else {
		r.pod = &pb.PodSpec{}
	}
}

// group returns the pod's, which its first cell makes.
func (r *row) group() *pb.GroupSpec {
	if r.pod.Group == nil {
		r.pod.Group = &pb.GroupSpec{}
	}
	return r.pod.Group
}

func (r *row) add(out *intake.Collector, origin intake.Origin) *document.Error {
	if n := r.node; n != nil {
		n.Name, n.Uid, n.Os, n.Arch, n.Labels, n.Allocatable = r.name, r.uid, r.os, r.arch, r.labels, r.resources
		return r.forms.AddNode(out, origin, n)
	}
	if err := r.applyGPUMilli(); err != nil {
		return &document.Error{Path: "gpu_milli", Message: err.Error()}
	}
	priority, _ := document.ParseInt(cmp.Or(r.priority, "0"), 32)
	p := r.pod
	p.Name, p.Uid, p.Os, p.Arch, p.Labels, p.Requests, p.Priority = r.name, r.uid, r.os, r.arch, r.labels, r.resources, int32(priority)
	return r.forms.AddPod(out, origin, p)
}

// applyGPUMilli folds the traces' thousandths of each GPU into the gpu form.
func (r *row) applyGPUMilli() error {
	if r.gpuMilli == "" {
		return nil
	}
	share, _ := document.ParseInt(r.gpuMilli, 32)
	if r.forms.GPU == "" && share != 0 {
		r.forms.GPU = "1"
	}
	switch count, err := document.ParseInt(cmp.Or(r.forms.GPU, "0"), 32); {
	case share < 0 || share > model.WholeDevice:
		return fmt.Errorf("%d is not from 0 to %d; it is the thousandths of each GPU", share, model.WholeDevice)
	case err == nil && (count == 0 && share == 0 || count != 0 && share == model.WholeDevice):
	case err == nil && count == 1 && share > 0:
		r.forms.GPU = fmt.Sprint(share, "m")
	default:
		return fmt.Errorf("%d does not go with %.20s GPUs; write 1000 for whole GPUs, less for a share of one, and 0 for none", share, r.forms.GPU)
	}
	return nil
}
