package view

import (
	"strings"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// Refusal writes why an item failed, after the field if there is one.
func Refusal(err *pb.ItemError) string {
	if field := err.GetField(); field != "" && !strings.HasPrefix(err.GetMessage(), field+":") {
		return field + ": " + err.GetMessage()
	}
	return err.GetMessage()
}
