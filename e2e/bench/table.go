package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// printRaces prints a table for each shape.
func printRaces(w io.Writer, races []*race) {
	var last *shape
	for _, r := range races {
		if r.shape != last {
			last = r.shape
			_, _ = fmt.Fprintf(w, "\n### %s\n\n", r.shape.title)
			_, _ = fmt.Fprintln(w, "| By | Contender | Runs | Install, s | Upgrade, s | Out of order | Helm actions | API requests | fluxwave's writes |")
			_, _ = fmt.Fprintln(w, "| --- | --- | --- | --- | --- | --- | --- | --- | --- |")
		}
		writes := "–"
		if r.fluxwave {
			writes = r.both(slices.Max, func(o outcome) int { return o.writes })
		}
		_, _ = fmt.Fprintf(w, "| %s | %s | %d | %s | %s | %s | %s | %s | %s |\n", r.way, r.contender.title, len(r.upgrades),
			spread(each(r.installs, took)), spread(each(r.upgrades, took)),
			r.both(slices.Max, func(o outcome) int { return o.outOfOrder }),
			r.both(slices.Max, func(o outcome) int { return o.actions }),
			r.both(median, func(o outcome) int { return o.requests }), writes)
	}
}

// both sums up a count as "installs / upgrades".
func (r *race) both(sumUp func([]int) int, count func(outcome) int) string {
	return fmt.Sprintf("%d / %d", sumUp(each(r.installs, count)), sumUp(each(r.upgrades, count)))
}

func each[O, T any](outcomes []O, of func(O) T) (values []T) {
	for _, o := range outcomes {
		values = append(values, of(o))
	}
	return values
}

func took(o outcome) time.Duration { return o.took }

func median[T ~int | ~int64](values []T) T {
	sorted := slices.SortedFunc(slices.Values(values), cmp.Compare)
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// spread gives the median, and the least and the most.
func spread(times []time.Duration) string {
	if len(times) == 1 {
		return fmt.Sprintf("%.1f", times[0].Seconds())
	}
	return fmt.Sprintf("%.1f (%.1f–%.1f)", median(times).Seconds(), slices.Min(times).Seconds(), slices.Max(times).Seconds())
}

// printTrials prints a table for each layout.
func printTrials(out io.Writer, trials []*trial) {
	for len(trials) > 0 {
		same := trials[:count(trials, func(t *trial) bool { return t.layout == trials[0].layout })]
		trials = trials[len(same):]
		_, _ = fmt.Fprintf(out, "\n### %s\n\n", same[0].title)
		_, _ = fmt.Fprintln(out, "| Work | Checks | Contender | Runs | Deployed, s | All Ready, s | Pairs out of order | Helm actions | API requests | Processor, s (API server + source + kustomize + helm + fluxwave) | Most asks | Warnings |")
		_, _ = fmt.Fprintln(out, "| --- | --- | --- | --- | --- | --- | --- | --- | --- | --- | --- | --- |")
		for _, w := range works {
			for _, t := range same {
				if runs := t.results[w.title]; len(runs) > 0 {
					_, _ = fmt.Fprintf(out, "| %s | `%s` | %s | %d | %s |\n", w.title, t.checks, t.label, len(runs), t.cells(runs))
				}
			}
		}
	}
}

// printShares prints fluxwave's time, and the time with no order, as shares of tuned Flux's.
func printShares(out io.Writer, trials []*trial) {
	var rows []string
	for _, ours := range trials {
		deployed := func(contender string, w work) (seconds float64) {
			for _, t := range trials {
				if runs := t.results[w.title]; t.layout == ours.layout && t.checks == ours.checks && t.contender == contender && len(runs) > 0 {
					seconds = median(each(runs, func(r result) time.Duration { return r.deployed })).Seconds()
				}
			}
			return seconds
		}
		layout := ours.short
		if ours.checks != byWait {
			layout += ", `" + string(ours.checks) + "`"
		}
		for _, w := range works {
			a, b, floor := deployed(withFluxwave, w), deployed(fluxAlone, w), deployed(noOrder, w)
			if !ours.fluxwave || a == 0 || b == 0 {
				continue
			}
			unordered := "–"
			if floor > 0 {
				unordered = fmt.Sprintf("%.1f (%.2f)", floor, floor/b)
			}
			rows = append(rows, fmt.Sprintf("| %s | %s | %.1f | %.1f (%.2f) | %s |\n", layout, w.title, b, a, a/b, unordered))
		}
	}
	if len(rows) > 0 {
		_, _ = fmt.Fprint(out, "\n### Side by side\n\n| Layout | Work | Flux alone | fluxwave | Flux with no order |\n| --- | --- | --- | --- | --- |\n", strings.Join(rows, ""))
	}
}

func (t *trial) cells(runs []result) string {
	worst := func(of func(result) int) int { return slices.Max(each(runs, of)) }
	ready, ours := "–", "– | –"
	if runs[0].ready > 0 {
		ready = spread(each(runs, func(r result) time.Duration { return r.ready }))
	}
	if t.fluxwave {
		ours = fmt.Sprintf("%d | %d", worst(func(r result) int { return r.asks }), worst(func(r result) int { return r.warnings }))
	}
	byProcessor := slices.SortedFunc(slices.Values(runs), func(a, b result) int { return cmp.Compare(a.processor.sum(), b.processor.sum()) })
	return fmt.Sprintf("%s | %s | %d | %d | %d | %s | %s", spread(each(runs, func(r result) time.Duration { return r.deployed })), ready,
		worst(func(r result) int { return r.outOfOrder }), worst(func(r result) int { return r.actions }),
		median(each(runs, func(r result) int { return r.requests })), byProcessor[len(runs)/2].processor, ours)
}
