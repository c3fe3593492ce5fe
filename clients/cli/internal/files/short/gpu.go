package short

import (
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

const modelAttribute = "model"

// isSize tells 10Gi from 10 and from 500m.
func isSize(quantity string) bool { return strings.ContainsAny(quantity, "MGTiB") }

// hasGPUMemory is false also for zero, which tables write in the rows that have no GPU.
func (f *Forms) hasGPUMemory() bool {
	bytes, err := model.ParseAmount(model.Memory, f.GPUMemory)
	return f.GPUMemory != "" && (err != nil || bytes != 0)
}

// gpuMemory checks a size of a GPU's memory.
func gpuMemory(form, size string) *document.Error {
	bytes, err := model.ParseAmount(model.Memory, size)
	if err != nil {
		return faultf(form, "%v", err)
	} else if bytes < leastBareBytes && !isSize(size) {
		return faultf(form, "%.40q is too little for a GPU's memory; give its unit, as in 10Gi", size)
	}
	return nil
}

// gpuShare returns the gpu form in thousandths of a GPU.
func (f *Forms) gpuShare() (int64, *document.Error) {
	if f.GPU == "" {
		if len(f.GPUModels) > 0 {
			return 0, faultf("gpu_model", "has no count beside it; set gpu too")
		}
		if f.hasGPUMemory() {
			return 0, faultf("gpu_memory", "has no count beside it; set gpu too")
		}
		return 0, nil
	}
	share, err := model.ParseAmount(model.CPU, f.GPU) // cpu is the resource that is counted in thousandths
	if err != nil || share > wire.MaxDevices*model.WholeDevice {
		return 0, faultf("gpu", "%.40q is not a number from 0 to %d; write one such as 2", f.GPU, wire.MaxDevices)
	}
	return share, nil
}

// addGPUs gives a node the devices gpu-0, gpu-1, and so on.
func (f *Forms) addGPUs(node *pb.NodeSpec) *document.Error {
	share, err := f.gpuShare()
	switch {
	case isSize(f.GPU):
		return faultf("gpu", "%.40q is not a number of GPUs; write how many the node has, and the size of each as gpu_memory", f.GPU)
	case err != nil || share == 0:
		return err
	case share%model.WholeDevice != 0:
		return faultf("gpu", "%q is not a whole number; a node has whole GPUs, and pods ask for shares", f.GPU)
	case len(f.GPUModels) > 1:
		return faultf("gpu_model", "a node has one model, not %.60s; list a mixture under devices", strings.Join(f.GPUModels, " and "))
	}
	attributes := map[string]*pb.Attribute{}
	if len(f.GPUModels) == 1 {
		attributes[modelAttribute] = &pb.Attribute{Value: &pb.Attribute_Text{Text: f.GPUModels[0]}}
	}
	if f.hasGPUMemory() {
		if err := gpuMemory("gpu_memory", f.GPUMemory); err != nil {
			return err
		}
		attributes[model.Memory] = &pb.Attribute{Value: &pb.Attribute_Quantity{Quantity: f.GPUMemory}}
	}
	for i := range int(share / model.WholeDevice) {
		node.Devices = append(node.Devices, &pb.Device{Id: "gpu-" + strconv.Itoa(i), Attributes: attributes})
	}
	return nil
}

func (f *Forms) requestGPUs(pod *pb.PodSpec) *document.Error {
	request, err := f.gpuAmount()
	if request == nil || err != nil {
		return err
	}
	if len(f.GPUModels) > 0 {
		request.Selector = []*pb.Requirement{{Key: modelAttribute, Operator: pb.Operator_OPERATOR_IN, Values: f.GPUModels}}
	}
	pod.Devices = append(pod.Devices, request)
	return nil
}

// gpuAmount returns a request for as much as a pod's forms say, or nil if that is nothing.
func (f *Forms) gpuAmount() (*pb.DeviceRequest, *document.Error) {
	switch {
	case f.hasGPUMemory() && f.GPU != "" && f.GPU != "0":
		return nil, faultf("gpu_memory", "asks for a share of one GPU, so it cannot go with gpu; keep one of the two")
	case f.hasGPUMemory():
		return &pb.DeviceRequest{Amount: &pb.DeviceRequest_Memory{Memory: f.GPUMemory}}, gpuMemory("gpu_memory", f.GPUMemory)
	case isSize(f.GPU):
		return &pb.DeviceRequest{Amount: &pb.DeviceRequest_Memory{Memory: f.GPU}}, gpuMemory("gpu", f.GPU)
	}
	switch share, err := f.gpuShare(); {
	case err != nil || share == 0:
		return nil, err
	case share < model.WholeDevice:
		return &pb.DeviceRequest{Amount: &pb.DeviceRequest_ShareMilli{ShareMilli: int32(share)}}, nil
	case share%model.WholeDevice == 0:
		return &pb.DeviceRequest{Amount: &pb.DeviceRequest_Count{Count: int32(share / model.WholeDevice)}}, nil
	}
	return nil, faultf("gpu", "%q is neither whole GPUs nor a share of one; write a whole number, a fraction below 1, or memory such as 10Gi", f.GPU)
}
