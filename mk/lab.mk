# Real hosts on this machine: see docs/lab.md. All of these need root.
HOSTS ?= 4
KIND ?= namespaces
KUBERNETES ?=
AREA ?=
RUN ?=

.PHONY: bin/lab bundles lab lab-down e2e e2e-client e2e-smoke

bin/lab:
	go build -o $@ ./test/lab/cmd/lab

bundles: bin/lab ## Write the lab's bundles to .lab/, or only that of KUBERNETES
	bin/lab bundles $(KUBERNETES)

lab: build bin/lab ## Boot HOSTS lab hosts of a KIND, and write .lab/cluster.yaml and a bundle for them
	bin/lab -kind $(KIND) -version '$(KUBERNETES)' up $(HOSTS)

lab-down: bin/lab ## Remove the lab hosts
	bin/lab down

# An area is the tests in test/e2e/AREA_*test.go, and in test/AREA if that is one of the lab's packages.
e2e_packages = test/lab test/stress test/e2e
area_files = $(wildcard test/e2e/$(1)_*test.go $(addsuffix /*_test.go,$(filter test/$(1),$(e2e_packages))))
area_tests = $(or $(filter Test%,$(shell grep -ho '^func Test[A-Za-z0-9_]*' $(call area_files,$(1)) </dev/null)),\
	$(error There is no area $(1): docs/lab.md lists them))
area_pattern = ^($(subst $() ,|,$(strip $(foreach area,$(AREA),$(call area_tests,$(area))))))$$

# One package at a time: a cluster keeps two cores busy.
e2e: $(if $(AREA)$(RUN),,e2e-client) ## Run every scenario on lab hosts, or those of an AREA, or those that match RUN
	PANDO_LAB_VERSION='$(KUBERNETES)' go test -tags e2e -count 1 -p 1 -timeout 12h -v \
		-run '$(or $(RUN),$(if $(AREA),$(area_pattern),.))' $(addprefix ./,$(e2e_packages))

e2e-client: bin/lab ## Run the client's tests against the lab's newest API server, or that of KUBERNETES
	programs=$$(bin/lab -version '$(KUBERNETES)' programs) && \
		KUBEBUILDER_ASSETS=$$programs go test -count 1 -timeout 30m ./kube/... ./apply/...

# The version is the newest that needs no long build.
e2e-smoke: ## Run the one short scenario: a control plane and a worker
	PANDO_LAB_VERSION=v1.34 go test -tags e2e -count 1 -timeout 20m -v -run '^TestSmoke$$' ./test/e2e
