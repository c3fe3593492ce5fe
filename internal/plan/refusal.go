package plan

import (
	"context"
	"fmt"
	"strings"

	"github.com/berth-scheduler/berth/internal/core"
)

func badField(field, format string, args ...any) *core.Error {
	return &core.Error{Reason: core.InvalidField, Field: field, Message: fmt.Sprintf(format, args...)}
}

// inField says which part of a request a refusal is about. Refusals of other kinds name their object.
func inField(field string, refusal *core.Error) *core.Error {
	if refusal.Reason != core.InvalidField {
		return refusal
	}
	return badField(strings.TrimSuffix(field+"."+refusal.Field, "."), "%s", refusal.Message)
}

// forEach takes the items of a request's list in turn, until one is refused or the context ends.
func forEach[Item any](ctx context.Context, field string, items []Item, take func(Item) *core.Error) error {
	for i, item := range items {
		if err := ctx.Err(); err != nil {
			return err
		} else if refusal := take(item); refusal != nil {
			return inField(fmt.Sprintf("%s[%d]", field, i), refusal)
		}
	}
	return nil
}
