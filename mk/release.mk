# Asked once, so that an edit during a build cannot give its files different versions.
ifndef VERSION
VERSION := $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
endif
IMAGE ?= ghcr.io/pando-k8s/pando:$(VERSION)
PLATFORMS ?= linux_amd64 linux_arm64 darwin_amd64 darwin_arm64
ARCHS ?= amd64 arm64

RELEASE = go run ./internal/tools/release/cmd/release

.PHONY: dist image test-install FORCE

# Go knows best whether it is up to date.
bin/%/pando: FORCE
	GOOS=$(word 1,$(subst _, ,$*)) GOARCH=$(word 2,$(subst _, ,$*)) CGO_ENABLED=0 go build -trimpath \
		-ldflags '-s -w -X github.com/pando-k8s/pando/internal/cli.linkedVersion=$(VERSION)' -o $@ ./cmd/pando

.PRECIOUS: bin/%/pando

dist/pando_$(VERSION)_%.tar.gz: bin/%/pando
	@mkdir -p dist
	$(RELEASE) archive $@ pando=$< LICENSE=LICENSE README.md=README.md $(foreach f,$(wildcard api/schemas/*),schemas/$(notdir $f)=$f)

dist/pando-k8s-$(VERSION).tar.gz: FORCE
	@mkdir -p dist
	$(RELEASE) collection $@ '$(VERSION)'

dist: $(PLATFORMS:%=dist/pando_$(VERSION)_%.tar.gz) dist/pando-k8s-$(VERSION).tar.gz ## Write the archives for PLATFORMS, the Ansible collection and their checksums to dist/
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) $(^F) > pando_$(VERSION)_checksums.txt

image: $(ARCHS:%=bin/linux_%/pando) ## Write the operator's image for ARCHS, named IMAGE, to dist/ as an OCI archive
	@mkdir -p dist
	$(RELEASE) image dist/pando_$(VERSION)_image.tar '$(IMAGE)' $(foreach arch,$(ARCHS),$(arch)=bin/linux_$(arch)/pando)

test-install: ## Install Pando from an archive, with `go install` and from its image, as the guide says
	go test -tags install -count 1 -timeout 30m -v ./test/install
