package cli

import (
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/service"
)

func addSecurityFlags(cmd *cobra.Command, c *service.SecurityConfig) {
	flags := cmd.Flags()
	flags.StringVar(&c.CertFile, "tls-cert", "", "the `FILE` of the server's certificate, which turns on TLS")
	flags.StringVar(&c.KeyFile, "tls-key", "", "the `FILE` of its key")
	flags.StringVar(&c.ClientCAFile, "client-ca", "", "the `FILE` of the CAs whose client certificates are believed")
	flags.BoolVar(&c.RequireClientCert, "require-client-cert", false, "refuse connections without a client certificate")
	flags.StringVar(&c.AccessFile, "access-file", "", "the `FILE` of callers and their roles; without it, whoever connects may do anything")
	flags.BoolVar(&c.Insecure, "insecure", false, "listen beyond loopback even without TLS and an access file")
	flags.StringVar(&c.AuditFile, "audit-log", "", "record calls in this `FILE`, as lines of JSON")
	flags.StringVar(&c.AuditPolicyFile, "audit-policy", "", "the `FILE` that says how much of each call to record")
	flags.IntVar(&c.AuditMaxMiB, "audit-max-size", 100, "rotate the audit log at this many `MiB`")
	flags.IntVar(&c.AuditMaxFiles, "audit-max-files", 10, "keep this `NUMBER` of rotated audit logs")
	flags.BoolVar(&c.AuditRequired, "audit-required", false, "refuse calls while they cannot be recorded")
	completeFiles(cmd, "tls-cert", "tls-key", "client-ca", "access-file", "audit-log", "audit-policy")
}
