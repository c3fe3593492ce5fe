package intake

// Times is when a pod of a trace came and went, as it was written. Only a replay reads them, so only a
// replay finds fault with them.
type Times struct{ Creation, Scheduled, Deletion, Run string }
