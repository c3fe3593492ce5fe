package engine

// Reloading reports whether a term has failed, and the next has yet to be loaded.
func (e *Engine) Reloading() bool { return e.term.Load().ctx.Err() != nil && e.closing.Err() == nil }
