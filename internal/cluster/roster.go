package cluster

import "github.com/fluxwave/fluxwave/internal/order"

// roster lists objects so that each keeps its position until one is removed.
// That lets an [order.Decider] keep its graph.
type roster[T any] struct {
	items     []*T
	keys      []order.Key
	positions map[order.Key]int
}

func (r *roster[T]) get(key order.Key) *T {
	if at, ok := r.positions[key]; ok {
		return r.items[at]
	}
	return nil
}

func (r *roster[T]) put(key order.Key, item *T) {
	if at, ok := r.positions[key]; ok {
		r.items[at] = item
		return
	}
	if r.positions == nil {
		r.positions = map[order.Key]int{}
	}
	r.positions[key] = len(r.items)
	r.items, r.keys = append(r.items, item), append(r.keys, key)
}

func (r *roster[T]) remove(key order.Key) {
	at, ok := r.positions[key]
	if !ok {
		return
	}
	last := len(r.items) - 1
	r.items[at], r.keys[at], r.positions[r.keys[last]] = r.items[last], r.keys[last], at
	r.items[last] = nil
	r.items, r.keys = r.items[:last], r.keys[:last]
	delete(r.positions, key)
}
