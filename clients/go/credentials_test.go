package berth_test

import (
	"errors"
	"testing"

	berth "github.com/berth-scheduler/berth/clients/go"
)

// Dial connects on first use, so nothing is sent to these addresses.
func TestATokenNeedsTLSBeyondLoopback(t *testing.T) {
	for address, loopback := range map[string]bool{
		"127.0.0.1:1": true, "[::1]:1": true, "localhost:1": true,
		"192.0.2.1:1": false, "localhost.invalid:1": false, "dns:///berth.invalid:1": false,
	} {
		for _, encrypted := range []bool{false, true} {
			options := []berth.Option{berth.WithToken("berth_secret")}
			if encrypted {
				options = append(options, berth.WithTLS(nil))
			}
			client, err := berth.Dial(address, options...)
			if err == nil {
				_ = client.Close()
			}
			if allowed := loopback || encrypted; allowed && err != nil || !allowed && !errors.Is(err, berth.ErrTokenInClear) {
				t.Errorf("%s, encrypted %v: got %v", address, encrypted, err)
			}
		}
	}
}
