package order

import (
	"time"

	"github.com/fluxwave/fluxwave/internal/order/model"
)

// An optional predecessor comes from a Kustomization that doesn't check it. Flux
// alone gives it one poll to get ahead, so it is waited for no longer than that.

// whileUnderWay returns how long an optional successor waits for a release. It doesn't for one that needs mending.
func (r *release) whileUnderWay(cause *model.Cause) *model.Wait {
	switch {
	case cause == nil, cause.Lasting():
		return nil
	case r.Hold != nil:
		return &model.Wait{Cause: cause}
	default:
		since := model.Latest(r.Seen, r.MarkedAt)
		return &model.Wait{Cause: cause, Since: since, Until: since.Add(model.DependencyPoll)}
	}
}

// addOptional takes from optional predecessors only what they have yet to do.
func (s *summary) addOptional(pred *summary, isRelease bool) {
	polls := pred.polls
	if isRelease {
		polls++
	}
	s.step, s.polls, s.quietAt = max(s.step, pred.step), max(s.polls, polls), model.Latest(s.quietAt, pred.quietAt)
	s.optional = model.Longer(model.Longer(s.optional, pred.optional), model.Longer(pred.underWay, pred.unsettled))
	if w := pred.behind; w != nil {
		s.optional = model.Longer(s.optional, &model.Wait{Cause: w.Cause, Since: w.Since, Until: w.Since.Add(model.DependencyPoll)})
	}
}

// optionalClear is met when no optional predecessor is under way. It runs out with no Warning.
func (h heldRelease) optionalClear() answer {
	w := h.optional
	if w == nil {
		return answer{}
	}
	end := h.timedFrom().Add(h.controls.Fit(time.Duration(max(h.polls, 1)) * model.DependencyPoll))
	if !w.Until.IsZero() {
		end = model.Earliest(end, w.Until)
	}
	return answer{cause: w.Cause, runsOutAt: end, silent: true}
}
