package ui

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestPlainProgressPrintsEachPieceOfNewsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		p := NewProgress(&out)
		p.Count("applying 1/3")
		p.Set("h1", "joining")
		p.Set("h1", "joining")
		p.Set("h1", "said\n\x1b[2Jhello")
		time.Sleep(countInterval)
		p.Count("applying 2/3")
		p.Count("applying 3/3")
		p.Stop()
		p.Log("late")
		if diff := cmp.Diff("h1: joining\nh1: said \\x1b[2Jhello\napplying 2/3\n", out.String()); diff != "" {
			t.Error(diff)
		}
	})
}

func TestLiveProgressRedrawsInPlaceAndLeavesOnlyTheLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		p := NewProgress(&out)
		p.size = func() (int, int) { return 12, 5 }
		frame := func() { time.Sleep(redrawInterval); synctest.Wait() }
		for _, host := range []string{"h1", "h2", "h3", "h4"} {
			p.Set(host, "a very long step")
		}
		frame()
		p.Drop("h1")
		p.Drop("h2")
		p.Drop("h3")
		p.Log("done")
		frame()
		p.Stop()
		want := "h1: a very…\nh2: a very…\nand 2 more\n" + "\x1b[3A\r\x1b[Jdone\n" + "h4: a very…\n" + "\x1b[1A\r\x1b[J"
		if diff := cmp.Diff(want, out.String()); diff != "" {
			t.Error(diff)
		}
	})
}

func TestNoColorWins(t *testing.T) {
	t.Setenv("CLICOLOR_FORCE", "1")
	t.Setenv("NO_COLOR", "")
	if got := StyleFor(&strings.Builder{}).Red("x"); got != "\x1b[31mx\x1b[0m" {
		t.Errorf("forced colour gave %q", got)
	}
	t.Setenv("NO_COLOR", "1")
	if got := StyleFor(&strings.Builder{}).Red("x"); got != "x" {
		t.Errorf("NO_COLOR gave %q", got)
	}
}
