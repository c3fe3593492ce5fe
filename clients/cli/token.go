package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/internal/bridge"
)

func (a *app) tokenCommand() *cobra.Command {
	var accessFile string
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Create, list and revoke the tokens in a server's access file",
		Long: `Create, list and revoke the tokens in an access file. This needs no server; one that
uses the file takes up a change within about a second.`,
		Example: "  berth token create ops --role admin --cluster '*' --access-file access.yaml > ops.token\n  berth token list --access-file access.yaml",
	}
	cmd.PersistentFlags().StringVar(&accessFile, "access-file", "", "the access `FILE` (default $BERTH_ACCESS_FILE)")
	completeFiles(cmd, "access-file")
	commands := []*cobra.Command{a.createTokenCommand(&accessFile), a.listTokensCommand(&accessFile), a.revokeTokensCommand(&accessFile)}
	for _, sub := range commands {
		sub.PreRunE = func(*cobra.Command, []string) error {
			if accessFile = cmp.Or(accessFile, os.Getenv("BERTH_ACCESS_FILE")); accessFile == "" {
				return usagef("name the server's access file with --access-file")
			}
			return nil
		}
	}
	return byKind(cmd, commands...)
}

type tokenOptions struct {
	role     bridge.Role
	lifetime time.Duration
}

func (a *app) createTokenCommand(accessFile *string) *cobra.Command {
	var options tokenOptions
	cmd := &cobra.Command{
		Use:   "create CALLER",
		Short: "Give a caller a new token, and print it this once",
		Long: `Give a caller a new token, and print it. The file keeps only its hash, so it cannot be
shown again. A new caller needs --role; for one that the file has, leave that out.`,
		Example: `  berth token create ops --role admin --cluster '*' > ops.token
  berth token create ci --role submitter --cluster prod -n builds --max-priority 100 --expires 720h

  # A second token, before revoking the first
  berth token create ci`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return usagef("name one caller")
			}
			return checkNames("the caller's name", args...)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := options.check(cmd.Flags().Changed); err != nil {
				return err
			}
			return a.createToken(*accessFile, args[0], options)
		},
	}
	flags, role := cmd.Flags(), &options.role
	choiceFlag(cmd, &role.Role, "role", "", "a new caller's `ROLE`", "admin", "orchestrator", "submitter", "viewer", "node")
	flags.StringSliceVar(&role.Clusters, "cluster", []string{defaultCluster}, "the `NAMES` of the clusters that it has the role in, or '*' for all")
	flags.StringSliceVarP(&role.Namespaces, "namespace", "n", nil, "the `NAMES` of a submitter's namespaces")
	flags.Int32Var(&role.MaxPriority, "max-priority", 0, "the highest `PRIORITY` that a submitter may give")
	flags.StringSliceVar(&role.Queues, "queue", nil, "the `NAMES` of a submitter's queues, or patterns with one * (default [default])")
	flags.StringVar(&role.Node, "node", "", "the `NAME` of the node that it is")
	flags.DurationVar(&options.lifetime, "expires", 0, "how long the token lasts, a `DURATION` such as 720h (default for ever)")
	return cmd
}

func (o tokenOptions) check(given func(flag string) bool) error {
	switch role := o.role.Role; {
	case given("expires") && o.lifetime < time.Second:
		return usagef("--expires must be at least 1s")
	case role == "" && given("cluster"):
		return usagef("--cluster is part of a new caller's role; give --role too")
	case (role == "submitter") != given("namespace"), role != "submitter" && (given("max-priority") || given("queue")):
		return usagef("--role submitter needs --namespace, and no other role takes that or --max-priority or --queue")
	case (role == "node") != given("node"):
		return usagef("--role node needs --node, and no other role takes that")
	}
	return nil
}

func (a *app) createToken(accessFile, caller string, options tokenOptions) error {
	var role *bridge.Role
	if options.role.Role != "" {
		role = &options.role
	}
	var expires time.Time
	if options.lifetime > 0 {
		expires = time.Now().Add(options.lifetime)
	}
	secret, id, err := bridge.CreateToken(accessFile, caller, role, expires)
	if err != nil {
		return err
	}
	a.out.Linef("%s", secret)
	a.notes.Linef("token %s created for %s; it cannot be shown again", id, caller)
	return nil
}

func (a *app) listTokensCommand(accessFile *string) *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List tokens by their ids",
		Example: "  berth token list --access-file access.yaml",
		Args:    noArgs,
		RunE: func(*cobra.Command, []string) error {
			tokens, err := bridge.ListTokens(*accessFile)
			if err != nil {
				return err
			}
			return a.print(format, map[string]any{"tokens": tokens}, func() { a.out.Table(tokenTable(tokens)) })
		},
	}
	outputFlag(cmd, &format)
	return cmd
}

func tokenTable(tokens []bridge.Token) display.Table {
	table := display.Table{{"ID", "CALLER", "EXPIRES", "ROLES"}}
	for _, token := range tokens {
		expires := token.Expires.UTC().Format(time.RFC3339)
		if token.Expires.IsZero() {
			expires = "never"
		} else if time.Now().After(token.Expires) {
			expires = "expired"
		}
		var roles []string
		for _, role := range token.Roles {
			text := role.Role + " in " + strings.Join(role.Clusters, ",")
			if reach := cmp.Or(role.Node, strings.Join(role.Namespaces, ",")); reach != "" {
				text = fmt.Sprintf("%s (%s)", text, reach)
			}
			roles = append(roles, text)
		}
		table.Add(token.ID, token.Caller, expires, strings.Join(roles, "; "))
	}
	return table
}

func (a *app) revokeTokensCommand(accessFile *string) *cobra.Command {
	return &cobra.Command{
		Use:     "revoke ID...",
		Short:   "Remove tokens, which also ends their open streams",
		Example: "  berth token revoke 3f9a1c07b2e4 --access-file access.yaml",
		Args:    atLeastOne("token's id"),
		RunE: func(_ *cobra.Command, ids []string) error {
			if err := bridge.RevokeTokens(*accessFile, ids...); err != nil {
				return err
			}
			for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
				a.out.Linef("token %s revoked", id)
			}
			return nil
		},
	}
}
