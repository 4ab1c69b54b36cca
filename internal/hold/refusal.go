package hold

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxwave/fluxwave/internal/order/model"
)

// RefusalWords begin the answer to each write of Flux's that a control refuses. An Alert's `exclusionList` can name them.
const RefusalWords = "kept back by fluxwave"

// The values of [KeyGuarded].
const (
	// GuardChanges sends all that Flux changes in the namespace to the webhook.
	GuardChanges = "changes"
	// GuardDeletions sends only what Flux deletes.
	GuardDeletions = "deletions"
)

// Guard returns the value of [KeyGuarded] that a Namespace should have, or "" for none.
func Guard(ns *model.Namespace) string {
	switch {
	case !ns.Enabled, ns.Terminating:
		return ""
	case ns.Controls.MayClose():
		return GuardChanges
	case ns.Controls.ProtectsData:
		return GuardDeletions
	default:
		return ""
	}
}

// SpellRefusal returns the answer to a refused write. Flux copies it to the applier's status, and nothing else there tells
// what was refused, so the edit stands in a fixed form. It must never say "is immutable", or `force: true` would delete the object.
func SpellRefusal(edit model.Edit, cause *model.Cause) string {
	bare := *cause
	bare.Refusal = nil
	fields := []string{string(edit.Verb), string(edit.Object.Kind), edit.Object.Key.String(), edit.Detail}
	return fmt.Sprintf("%s [%s]: %s. %s", RefusalWords, strings.Join(fields, "|"), bare.Root(), cause.Cure())
}

var (
	refusedEdit = regexp.MustCompile(RefusalWords + ` \[([^|\]]*)\|([^|\]]*)\|([^/|\]]*)/([^|\]]*)\|([^\]]*)\]`)
	failedCall  = regexp.MustCompile(`failed calling webhook "[a-z.-]+\.fluxwave\.dev"`)
)

// IsUnreached reports whether an error says that the API server's call to the webhook failed.
func IsUnreached(message string) bool { return failedCall.MatchString(message) }

// IsUnanswered reports whether a write failed only for want of the webhook's answer: that was down, or needed more time.
func IsUnanswered(message string) bool {
	return IsUnreached(message) || strings.Contains(message, "denied the request: fluxwave has yet to")
}

// ParseRefused finds the refusals in an applier's message.
func ParseRefused(message string) (refused model.Refused) {
	if !strings.Contains(message, "fluxwave") {
		return refused
	}
	for _, match := range refusedEdit.FindAllStringSubmatch(message, -1) {
		edit := model.EditOf(model.Verb(match[1]), model.Ref{Kind: model.Kind(match[2]), Key: model.Key{Namespace: match[3], Name: match[4]}})
		if edit.Detail = match[5]; !slices.Contains(refused.Edits, edit) {
			refused.Edits = append(refused.Edits, edit)
		}
	}
	refused.Unanswered = len(refused.Edits) == 0 && IsUnanswered(message)
	return refused
}
