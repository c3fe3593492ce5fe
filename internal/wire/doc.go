// Package wire stands between the API's messages and the core's model. It validates and converts in
// one pass, for the server and for the command line alike.
//
// The core trusts its input, so whatever a FromProto function returns is within the limits and in
// normal form: defaults are filled in, maps are sorted, and empty lists are nil. Equal input
// therefore gives deeply equal output, which is how the core tells twins and retries. The output
// shares only strings with the input.
//
// A refusal is a [core.Error] about the first bad field, whatever the order of maps. Its Field is a
// path within the item, such as spread[0].max_skew.
package wire
