package hold

import (
	"archive/zip"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxwave/fluxwave/internal/order"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

func TestAWindowOnADayOnWhichTheClocksChange(t *testing.T) {
	for _, c := range []struct{ windows, now, want string }{
		{"0 2 * * SUN-THU 3h Africa/Cairo", "2027-04-29T12:00:00+02:00", "2027-05-02T02:00:00+03:00"},
		{"30 2 * * * 30m Europe/Berlin", "2027-03-28T03:10:00+02:00", "2027-03-28T03:30:00+02:00"},
		{"0 12 30 12 * 1h Pacific/Apia", "2011-12-31T11:00:00+14:00", "2011-12-31T12:00:00+14:00"},
		{"0 2 1 1 * 1h Europe/Berlin", "2040-12-31T12:00:00Z", "2041-01-01T02:00:00+01:00"},
		{"0 2 29 2 * 1h Australia/Sydney", "2040-03-01T12:00:00Z", "2044-02-29T02:00:00+11:00"},
	} {
		assert.Equal(t, c.want, opens(t, c.windows, c.now), c.windows)
	}
}

func TestTheTwoKindsOfDayCombineAsInCrontab(t *testing.T) {
	for days, want := range map[string]string{
		"*/2 * MON":    "2027-01-11",
		"1-31/2 * MON": "2027-01-03",
		"4 * */2":      "2027-02-04",
		"4 * 0-6/2":    "2027-01-03",
		"? * MON":      "2027-01-04",
	} {
		assert.Equal(t, want+"T02:00:00Z", opens(t, "0 2 "+days+" 1h", "2027-01-02T12:00:00Z"), days)
	}
}

// clockChange is when a zone's offset from UTC moves.
type clockChange struct {
	at            time.Time
	before, after time.Duration
}

// clockChanges has one zone for each of the changes that any makes in some years.
func clockChanges(t *testing.T, from, to int) map[clockChange]*time.Location {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	require.NoError(t, err)
	archive, err := zip.OpenReader(filepath.Join(strings.TrimSpace(string(root)), "lib", "time", "zoneinfo.zip"))
	require.NoError(t, err)
	defer archive.Close()
	changes := map[clockChange]*time.Location{}
	for _, file := range archive.File {
		zone := loadZone(file.Name)
		require.NotNil(t, zone, file.Name)
		for day := time.Date(from, 1, 1, 0, 0, 0, 0, time.UTC); day.Year() <= to; day = day.AddDate(0, 0, 1) {
			_, before := day.In(zone).Zone()
			if _, after := day.AddDate(0, 0, 1).In(zone).Zone(); after != before {
				_, at := day.In(zone).ZoneBounds()
				changes[clockChange{at.UTC(), time.Duration(before) * time.Second, time.Duration(after) * time.Second}] = zone
			}
		}
	}
	return changes
}

// shows reports whether the clock matches at a minute. A time that it skips is read from a clock that wasn't put forward.
func (c clockChange) shows(at time.Time, matches func(time.Time) bool) bool {
	if at.Before(c.at) {
		return matches(at.Add(c.before))
	}
	return matches(at.Add(c.after)) || at.Sub(c.at) < c.after-c.before && matches(at.Add(c.before))
}

func TestOpeningsAroundEveryChangeOfEveryZone(t *testing.T) {
	if testing.Short() {
		t.Skip("it goes through every zone")
	}
	schedules := map[string]func(time.Time) bool{
		"*/20 * * * *":     func(c time.Time) bool { return c.Minute()%20 == 0 },
		"10,50 2,3 * * *":  func(c time.Time) bool { return (c.Minute() == 10 || c.Minute() == 50) && c.Hour()/2 == 1 },
		"0 2 * * SUN-THU":  func(c time.Time) bool { return c.Minute() == 0 && c.Hour() == 2 && c.Weekday() <= time.Thursday },
		"0 0 */2 * *":      func(c time.Time) bool { return c.Minute() == 0 && c.Hour() == 0 && c.Day()%2 == 1 },
		"30 23 * * SAT":    func(c time.Time) bool { return c.Minute() == 30 && c.Hour() == 23 && c.Weekday() == time.Saturday },
		"45 0-4 * * SUN,5": func(c time.Time) bool { return c.Minute() == 45 && c.Hour() <= 4 && c.Weekday()%5 == 0 },
	}
	for _, hour := range []int{0, 1, 2, 3, 23} {
		for _, minute := range []int{0, 15, 30} {
			schedules[fmt.Sprintf("%d %d * * *", minute, hour)] = func(c time.Time) bool { return c.Minute() == minute && c.Hour() == hour }
		}
	}
	changes := clockChanges(t, 2027, 2030)
	require.Greater(t, len(changes), 100)
	for change, zone := range changes {
		for spec, matches := range schedules {
			schedule := controlsOf(KeyWindow, spec+" 1m "+zone.String()).Windows.All[0].Schedule
			end := change.at.Add(26 * time.Hour)
			var next time.Time // It is zero while no opening lies between a minute and the end.
			for at := end; change.at.Sub(at) < 26*time.Hour; at = at.Add(-time.Minute) {
				opens := change.shows(at, matches)
				if opens || at.Minute()%5 == 0 && at.Sub(change.at).Abs() <= 2*time.Hour || at.Minute() == 0 {
					got := schedule.Next(at.In(zone))
					if !got.Equal(next) && (!next.IsZero() || !got.After(end)) {
						t.Fatalf("%s in %s after %s: got %s, want %s", spec, zone, at.In(zone), got, next.In(zone))
					}
				}
				if opens {
					next = at
				}
			}
		}
	}
}

// manyWindows are as many as are allowed. Each is a format with a place for its number.
func manyWindows(format string) string {
	var windows []string
	for i := range maxWindows {
		windows = append(windows, fmt.Sprintf(format, i))
	}
	return strings.Join(windows, ";")
}

// BenchmarkStrangeWindows decides for five held releases with windows of their own, a second later each time.
func BenchmarkStrangeWindows(b *testing.B) {
	for _, c := range []struct{ name, namespace, own string }{
		{"never meet", manyWindows("%d 2 * * * 1m Europe/Berlin"), manyWindows("%d 1 * * * 1m Europe/Berlin")},
		{"never meet, each minute", "*/2 * * * * 1m", manyWindows("1-59/2 * * * * 1s%dms Europe/Berlin")},
		{"never close", "* * * * * 2m", manyWindows("* * * * * 2m%ds Europe/Berlin")},
	} {
		b.Run(c.name, func(b *testing.B) {
			now := time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
			snapshot := &model.Snapshot{Namespaces: map[string]*model.Namespace{"shop": {Enabled: true, Controls: controlsOf(KeyWindow, c.namespace)}}}
			for i := range 5 {
				r := &model.Release{Key: model.Key{Namespace: "shop", Name: fmt.Sprint("app", i)}, Hold: &model.Hold{ID: "hold", Seen: now.AddDate(0, 0, -1)}}
				r.Controls = controlsOf(KeyWindow, c.own)
				r.Controls.Windows.Text += fmt.Sprint(i) // Releases with one text would share a search.
				snapshot.Releases = append(snapshot.Releases, r)
			}
			for b.Loop() {
				now = now.Add(time.Second)
				order.Decide(snapshot, now, order.DefaultOptions())
			}
		})
	}
}
