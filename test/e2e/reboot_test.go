//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"
)

// powerOnAfterReboots starts each host that has halted, as firmware would. Its stop returns how often, for each host.
func (s *testCluster) powerOnAfterReboots(hosts int) (stop func() []int) {
	ctx, cancel := context.WithCancel(s.Context())
	boots := make([]int, hosts)
	var done sync.WaitGroup
	done.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
			for i := range boots {
				if h := s.lab.Host(i + 1); !h.Running() {
					if boots[i]++; h.Start() != nil {
						s.Errorf("%s does not boot", h.Name)
					}
				}
			}
		}
	})
	stop = func() []int {
		cancel()
		done.Wait()
		return boots
	}
	s.Cleanup(func() { stop() })
	return stop
}

func TestRollingRebootUnderLoad(t *testing.T) {
	s := newReadyCluster(t, 3, 3)
	s.kubectl("cordon", "h6") // It is the client, and stays up.
	s.create(guardedService)
	s.kubectl("rollout", "status", "deployment/shop", "--timeout", "3m")
	s.contains(s.run(0, "reboot", "--if-needed").stdout, "No host of cluster lab is left to reboot")
	s.contains(s.run(1, "reboot", "--host", "h9").stderr, `no host "h9"`)

	stopPower, stopWriter, stopCustomer := s.powerOnAfterReboots(6), s.keepWriting(6), s.keepShopping(6)
	args := []string{"--yes", "--host", "h1,h2,h3,h4,h5"}
	killed := s.start(s.command("reboot", args...))
	if !killed.until("h2: reboot ...") {
		t.Fatal("the run ended before h2")
	}
	s.eventually("h2 goes down", func() error {
		if _, err := s.lab.Host(2).Run("systemctl is-active -q kubelet"); err == nil {
			return errors.New("its kubelet runs")
		}
		return nil
	})
	s.must(killed.cmd.Process.Kill())
	killed.wait()
	if resumed := s.run(0, "reboot", args...).stderr; strings.Contains(resumed, "h1: reboot") {
		t.Error("the second run went over h1 again")
	}
	api, service := stopWriter(), stopCustomer()
	if t.Logf("the Service was away for at most %.1fs", service.Seconds()); max(api, service) > 5*time.Second {
		t.Error("that is more than 5s")
	}

	s.on(4, "touch /run/reboot-required")
	s.contains(s.run(0, "reboot", "--if-needed", "--yes").stdout, "Rebooted h4 of")
	if boots := fmt.Sprint(stopPower()); boots != "[1 1 1 2 1 0]" {
		t.Errorf("the hosts rebooted %s times", boots)
	}
	s.kubectl("uncordon", "h6")
	s.checkNodes("h1", "h2", "h3", "h4", "h5", "h6")
	s.run(0, "plan")
}
