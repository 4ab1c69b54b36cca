package model

import "time"

// Evidence is what the watcher has read from the API server itself. A watch may
// run seconds late, and shows no write that is still in admission.
type Evidence struct {
	// Confirmed has, for a held release or a namespace's record, a time such that the snapshot
	// shows every earlier write that bears on it. A record's key has no name.
	Confirmed map[Key]time.Time
	// Stored has the time at which each write to a ConfigMap was found stored.
	Stored map[ValuesWrite]time.Time
	// Admission has, for each write to a Secret, the longest that other webhooks may keep it.
	Admission map[ValuesWrite]time.Duration
	// Failure says why the last confirmation failed, if it did.
	Failure string
}

// ValuesWrite is a write to a ConfigMap or a Secret.
type ValuesWrite struct {
	Ref
	// Replaces is the resourceVersion before it, or empty if it creates the object.
	Replaces string
	// Writer is the Kustomization that makes it, if one does and it is to a Secret.
	Writer Key
}
