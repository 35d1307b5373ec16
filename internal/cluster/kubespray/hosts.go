package kubespray

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster/kubespray/ansible"
	"github.com/pando-k8s/pando/manifest"
)

func (c *converter) members(group string) map[*ansible.Host]bool {
	members := map[*ansible.Host]bool{}
	for _, host := range c.inventory.Members(group) {
		members[host] = true
	}
	return members
}

// pickHosts decides which hosts become Nodes and which is the bastion, and reports the rest.
func (c *converter) pickHosts() {
	bastion := c.inventory.Host(bastionGroup)
	if members := c.inventory.Members(bastionGroup); len(members) > 0 {
		bastion = members[0]
	}
	if bastion != nil {
		c.bastion = c.inventory.Scope(bastion)
	}
	controlPlanes, workers, etcd := c.members(controlPlaneGroup), c.members(workerGroup), c.members(etcdGroup)
	bastions, reflectors := c.members(bastionGroup), c.members(reflectorGroup)
	for _, host := range c.inventory.Hosts {
		subject := "host " + host.Name
		switch {
		case controlPlanes[host]:
			c.nodes = append(c.nodes, c.inventory.Scope(host))
			c.controlPlanes = append(c.controlPlanes, c.nodes[len(c.nodes)-1])
			if len(etcd) > 0 && !etcd[host] {
				c.report.note(Check, host.At, subject,
					"is not in the group etcd, but the Cluster has etcd on every control plane")
			}
		case workers[host]:
			c.nodes = append(c.nodes, c.inventory.Scope(host))
			if etcd[host] {
				c.report.note(Dropped, host.At, subject,
					"is carried over as a worker, but not as a member of etcd: %s", etcdRemedy)
			}
		case etcd[host]:
			c.report.note(Dropped, host.At, subject, "is a separate etcd host: %s", etcdRemedy)
		case host == bastion:
		case bastions[host]:
			c.report.note(Dropped, host.At, subject, "is a further bastion; like Kubespray, Pando uses the first")
		case reflectors[host]:
			c.report.note(Dropped, host.At, subject,
				"is only a Calico route reflector; add it as a worker with a taint")
		default:
			c.report.note(Dropped, host.At, subject, "is in neither %s nor %s", controlPlaneGroup, workerGroup)
		}
	}
}

const etcdRemedy = "the Cluster has etcd on the control planes; to have it elsewhere, give those hosts the role etcd"

// convertHosts returns the hosts, and the SSH settings that they share.
func (c *converter) convertHosts() ([]v1alpha1.Host, v1alpha1.SSH) {
	controlPlanes, workers := c.members(controlPlaneGroup), c.members(workerGroup)
	var hosts []v1alpha1.Host
	names, addresses := map[string]bool{}, map[string]string{}
	for _, scope := range c.nodes {
		host := c.login(scope)
		where := fmt.Sprint(host.Address, " ", cmp.Or(host.SSH.Port, 22))
		if other := addresses[where]; other != "" {
			c.report.note(Dropped, scope.Host.At, "host "+scope.Host.Name, "has the address and port of %s", other)
			continue
		}
		addresses[where] = scope.Host.Name
		host.Name, host.Roles = c.nodeName(scope, names), nil
		c.convertNode(scope, &host)
		if controlPlanes[scope.Host] {
			host.Roles = append(host.Roles, v1alpha1.RoleControlPlane)
		}
		if workers[scope.Host] {
			host.Roles = append(host.Roles, v1alpha1.RoleWorker)
		}
		hosts = append(hosts, host)
	}
	if slices.ContainsFunc(hosts, func(h v1alpha1.Host) bool { return h.SSH.User == "" }) {
		c.report.note(Check, manifest.Position{}, "ansible_user",
			"is not known for every host; Pando then logs in as ~/.ssh/config says, or as root. "+
				"Set spec.ssh.user for another")
	}
	shared := hoistSSH(hosts)
	if c.bastion != nil {
		jump := c.login(c.bastion)
		shared.Bastion = &v1alpha1.Bastion{Address: jump.Address, User: jump.SSH.User, Port: jump.SSH.Port}
	}
	return hosts, shared
}

// hoistSSH moves the user and the port from the hosts to the cluster where all have the same.
func hoistSSH(hosts []v1alpha1.Host) v1alpha1.SSH {
	shared := hosts[0].SSH
	for _, host := range hosts {
		if host.SSH.User != shared.User {
			shared.User = ""
		}
		if host.SSH.Port != shared.Port {
			shared.Port = 0
		}
	}
	for i := range hosts {
		if shared.User != "" {
			hosts[i].SSH.User = ""
		}
		if shared.Port != 0 {
			hosts[i].SSH.Port = 0
		}
	}
	return shared
}
