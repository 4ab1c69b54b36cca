// Command bench measures fluxwave beside Flux alone and a script, and prints
// the figures of docs/performance.md as Markdown tables.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"

	"github.com/fluxwave/fluxwave/e2e/plane"
)

func main() {
	runs := flag.Int("runs", 2, "how often each contender runs")
	only := flag.String("only", "", `a regular expression that picks among "handoff", "scale" and "<shape>/<way>/<contender>"`)
	drawing := flag.String("chart", filepath.Join("bin", "performance.svg"), "where to draw the rollouts")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	err := run(ctx, *runs, *only, *drawing)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, runs int, only, drawing string) error {
	picked, err := regexp.Compile(only)
	switch {
	case err != nil:
		return fmt.Errorf("-only: %w", err)
	case runs < 1:
		return errors.New("-runs must be 1 or more")
	case !plane.RealHelmController():
		return errors.New("set HELM_CONTROLLER to Flux's own binary: the stand-in's times say nothing about Flux")
	}
	races := pickRaces(picked)
	if len(races) == 0 && !picked.MatchString("handoff") && !picked.MatchString("scale") {
		return fmt.Errorf(`-only %q picks nothing: try "handoff", "scale" or "chain/apply/fluxwave"`, only)
	}
	if picked.MatchString("handoff") {
		if err := plane.With(ctx, plane.Start, measureHandoff); err != nil {
			return fmt.Errorf("handoff: %w", err)
		}
	}
	if picked.MatchString("scale") {
		if err := plane.With(ctx, plane.Start, measureScale); err != nil {
			return fmt.Errorf("scale: %w", err)
		}
	}
	if len(races) == 0 {
		return nil
	}
	// What has been measured is kept even if a later race fails.
	err = runRaces(ctx, races, runs)
	races = slices.DeleteFunc(races, func(r *race) bool { return len(r.upgrades) == 0 })
	printRaces(os.Stdout, races)
	return errors.Join(err, os.WriteFile(drawing, drawRaces(races), 0o600))
}
