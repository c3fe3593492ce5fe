package cli

import (
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth-scheduler/berth/service"
)

func addReplicaFlags(cmd *cobra.Command, config *service.ReplicaConfig) {
	cmd.Flags().AddFlagSet(replicaFlags(config))
}

func replicaFlags(config *service.ReplicaConfig) *pflag.FlagSet {
	flags := pflag.NewFlagSet("replica", pflag.ContinueOnError)
	flags.StringSliceVar(&config.Etcd, "etcd", nil, "be one of several replicas, which keep the state in the etcd at these `ENDPOINTS`")
	flags.StringVar(&config.EtcdPrefix, "etcd-prefix", "/berth", "the `PREFIX` of every key in etcd")
	flags.DurationVar(&config.EtcdTimeout, "etcd-timeout", 10*time.Second, "the most `TIME` that a request to etcd may take, with its retries")
	flags.StringVar(&config.EtcdCAFile, "etcd-ca", "", "the `FILE` of the authority that signs etcd's certificates")
	flags.StringVar(&config.EtcdCertFile, "etcd-cert", "", "the `FILE` of the certificate to show etcd")
	flags.StringVar(&config.EtcdKeyFile, "etcd-key", "", "the `FILE` of that certificate's key")
	flags.StringVar(&config.EtcdUser, "etcd-user", "", "the `NAME` to sign in to etcd with")
	flags.StringVar(&config.EtcdPasswordFile, "etcd-password-file", "", "the `FILE` of that user's password")
	flags.DurationVar(&config.EtcdCompactEvery, "etcd-compact-every", 10*time.Second, "the `TIME` between compactions of the whole etcd's history; -1s for never")
	flags.StringVar(&config.Name, "replica-name", "", "this replica's `NAME` in lists and logs (default: its peer address)")
	flags.StringVar(&config.PeerListen, "peer-listen", "127.0.0.1:0", "the `HOST:PORT` to serve other replicas on")
	flags.StringVar(&config.PeerAddress, "peer-address", "", "the `HOST:PORT` at which they reach it (default: the one it listens on)")
	flags.DurationVar(&config.Lease, "lease", 5*time.Second, "the `TIME` for which a replica that has crashed keeps its clusters")
	return flags
}

// checkStorageFlags refuses settings that would be ignored, since the state would not be where their author thinks.
func checkStorageFlags(given *pflag.FlagSet, config service.ReplicaConfig) (err error) {
	const places = "the flags, the environment or the --config file"
	if len(config.Etcd) > 0 {
		if given.Changed("data-dir") {
			return usagef("--etcd and --data-dir are both set, but a replica keeps nothing in a folder; remove one from %s", places)
		}
		return nil
	}
	replicaFlags(new(service.ReplicaConfig)).VisitAll(func(flag *pflag.Flag) {
		switch {
		case err != nil || !given.Changed(flag.Name):
		case flag.Name == "etcd":
			err = usagef("--etcd is empty; name etcd's endpoints, or leave it out to keep the state in a folder")
		default:
			err = usagef("--%s is for a replica, but --etcd is not set; add --etcd ENDPOINTS, or remove --%[1]s from %s", flag.Name, places)
		}
	})
	return err
}
