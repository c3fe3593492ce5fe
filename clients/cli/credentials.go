package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	berth "github.com/berth-scheduler/berth/clients/go"
)

const maxTokenBytes = 4096

// credentials say how a command trusts a server, and proves who it is. No flag takes the token
// itself, as other users can read a command line.
type credentials struct {
	tls                      bool
	ca, cert, key, tokenFile string
	// unwanted ignores the environment too, for a command's own temporary server.
	unwanted bool
}

func (c *credentials) addFlags(cmd *cobra.Command) {
	flags := cmd.PersistentFlags()
	flags.BoolVar(&c.tls, "tls", false, "use TLS; implied by --ca and --cert (default $BERTH_TLS)")
	flags.StringVar(&c.ca, "ca", "", "the `FILE` of the CA that signed the server's certificate (default $BERTH_CA, or the system's)")
	flags.StringVar(&c.cert, "cert", "", "the `FILE` of a client certificate (default $BERTH_CERT)")
	flags.StringVar(&c.key, "key", "", "the `FILE` of its key (default $BERTH_KEY)")
	flags.StringVar(&c.tokenFile, "token-file", "", "a `FILE` that holds a token (default $BERTH_TOKEN_FILE, or the token in $BERTH_TOKEN)")
	completeFiles(cmd, "ca", "cert", "key", "token-file")
}

func completeFiles(cmd *cobra.Command, flags ...string) {
	for _, name := range flags {
		completeFlag(cmd, name, cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault))
	}
}

func (c *credentials) options() ([]berth.Option, error) {
	if c.unwanted {
		return nil, nil
	}
	wanted, err := strconv.ParseBool(cmp.Or(os.Getenv("BERTH_TLS"), "false"))
	if err != nil {
		return nil, usagef("$BERTH_TLS is %q; write true or false", os.Getenv("BERTH_TLS"))
	}
	c.ca, c.cert, c.key = cmp.Or(c.ca, os.Getenv("BERTH_CA")), cmp.Or(c.cert, os.Getenv("BERTH_CERT")), cmp.Or(c.key, os.Getenv("BERTH_KEY"))
	if (c.cert == "") != (c.key == "") {
		return nil, usagef("a client certificate needs its key; give both --cert and --key")
	}
	token, err := c.token()
	if err != nil {
		return nil, err
	}
	options := []berth.Option{berth.WithToken(token)}
	if c.tls = c.tls || wanted || c.ca != "" || c.cert != ""; !c.tls {
		return options, nil
	}
	config, err := berth.LoadTLS(c.ca, c.cert, c.key)
	return append(options, berth.WithTLS(config)), err
}

func (c *credentials) token() (string, error) {
	path := cmp.Or(c.tokenFile, os.Getenv("BERTH_TOKEN_FILE"))
	if path == "" {
		return strings.TrimSpace(os.Getenv("BERTH_TOKEN")), nil
	}
	file, err := os.Open(path)
	if err != nil && strings.HasPrefix(path, "berth_") { // which must not be repeated
		return "", usagef("--token-file names no file, and looks like a token; put the token in a file, or in $BERTH_TOKEN")
	} else if err != nil {
		return "", fmt.Errorf("cannot read the token: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxTokenBytes+1))
	if err != nil {
		return "", fmt.Errorf("cannot read the token: %w", err)
	}
	token := strings.TrimSpace(string(data))
	if token == "" || len(data) > maxTokenBytes {
		return "", fmt.Errorf("%s does not hold a token; put in it what 'berth token create' printed, and nothing else", path)
	}
	return token, nil
}

// explain returns an error if a failure to connect shows a server that is there, and at odds with these
// credentials. gRPC gives the cause only as text.
func (c *credentials) explain(server, failure string) error {
	has := func(text string) bool { return strings.Contains(failure, text) }
	_, cause, _ := strings.Cut(strings.TrimSuffix(failure, `"`), "x509: ")
	switch {
	case has("x509: "):
		return fmt.Errorf("the certificate of %s is not trusted: %s; give its CA with --ca, and a name that it has with --server", server, cause)
	case has("does not look like a TLS handshake"):
		return fmt.Errorf("the server at %s does not use TLS; leave out --tls, --ca and --cert", server)
	case has("audit log"):
		return fmt.Errorf("%s: %s", server, failure)
	case !has("server preface") && !has("remote error: tls") && !has("broken pipe") && !has("reset by peer"):
		return nil
	case c.tls:
		return fmt.Errorf("the server at %s hung up; it may want a client certificate from its own CA, given with --cert and --key", server)
	}
	return fmt.Errorf("the server at %s hung up; if it uses TLS, give its CA with --ca, or --tls for the system's", server)
}
