package cli

import (
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/service"
)

func addReplicaFlags(*cobra.Command, *service.ReplicaConfig) {}
