CONTROLLER_GEN = go tool -modfile=tools/gen/go.mod controller-gen

.PHONY: generate promises
generate: ## Write the deep-copy methods, the CRDs, the JSON schemas and docs/reference
	go run ./internal/cluster/versions/cmd/generate
	$(CONTROLLER_GEN) object crd paths=./api/... output:crd:dir=deploy/crds
	go run ./internal/tools/reference/cmd/reference

promises: ## Add new Go names, commands, flags and fields to the baseline in test/compat
	go test ./test/compat -run Promises -record
