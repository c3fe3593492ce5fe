package short

import (
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	"github.com/berth-scheduler/berth/core/model"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
)

const modelAttribute = "model"

// gpuShare returns the gpu form in thousandths of a GPU.
func (f *Forms) gpuShare() (int64, *document.Error) {
	if f.GPU == "" {
		if len(f.GPUModels) > 0 {
			return 0, faultf("gpu_model", "has no count beside it; set gpu too")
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
	case err != nil || share == 0:
		return err
	case share%model.WholeDevice != 0:
		return faultf("gpu", "%q is not a whole number; a node has whole GPUs, and pods ask for shares", f.GPU)
	case len(f.GPUModels) > 1:
		return faultf("gpu_model", "a node has one model, not %.60s; list a mixture under devices", strings.Join(f.GPUModels, " and "))
	}
	var attributes map[string]*pb.Attribute
	if len(f.GPUModels) == 1 {
		attributes = map[string]*pb.Attribute{modelAttribute: {Value: &pb.Attribute_Text{Text: f.GPUModels[0]}}}
	}
	for i := range int(share / model.WholeDevice) {
		node.Devices = append(node.Devices, &pb.Device{Id: "gpu-" + strconv.Itoa(i), Attributes: attributes})
	}
	return nil
}

func (f *Forms) requestGPUs(pod *pb.PodSpec) *document.Error {
	share, err := f.gpuShare()
	request := &pb.DeviceRequest{}
	switch {
	case err != nil || share == 0:
		return err
	case share < model.WholeDevice:
		request.Amount = &pb.DeviceRequest_ShareMilli{ShareMilli: int32(share)}
	case share%model.WholeDevice == 0:
		request.Amount = &pb.DeviceRequest_Count{Count: int32(share / model.WholeDevice)}
	default:
		return faultf("gpu", "%q is neither whole GPUs nor a share of one; write a whole number, or a fraction below 1", f.GPU)
	}
	if len(f.GPUModels) > 0 {
		request.Selector = []*pb.Requirement{{Key: modelAttribute, Operator: pb.Operator_OPERATOR_IN, Values: f.GPUModels}}
	}
	pod.Devices = append(pod.Devices, request)
	return nil
}
