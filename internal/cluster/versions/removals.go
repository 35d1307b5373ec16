package versions

// The lists here are compared with the programs of each release by TestVersionTable in test/e2e.
// The kubelet's --pod-infra-container-image is left out, since kubeadm removes it during the upgrade to v1.35.

var removals133 = Removals{Flags: map[string][]string{"kube-apiserver": {"cloud-config", "cloud-provider"}}}

var removals134 = Removals{
	Flags: map[string][]string{
		"kubelet": {"cloud-config", "register-schedulable"},
	},
	Gates: Gates{
		Removed: []string{
			"DevicePluginCDIDevices", "ElasticIndexedJob", "LegacySidecarContainers", "PodDisruptionConditions",
			"StatefulSetStartOrdinal",
		},
		LockedOn: []string{
			"APIServerTracing", "AnonymousAuthConfigurableEndpoints", "AuthorizeNodeWithSelectors",
			"AuthorizeWithSelectors", "ConsistentListFromCache", "JobPodReplacementPolicy",
			"KubeletCgroupDriverFromCRI", "KubeletTracing", "MultiCIDRServiceAllocator", "NodeSwap",
			"OrderedNamespaceDeletion", "PodLifecycleSleepAction", "PodLifecycleSleepActionAllowZero",
			"ProbeHostPodSecurityStandards", "RecoverVolumeExpansionFailure", "RelaxedDNSSearchValidation",
			"RelaxedEnvironmentVariableValidation", "ResilientWatchCacheInitialization", "SchedulerQueueingHints",
			"SeparateTaintEvictionController", "StreamingCollectionEncodingToJSON",
			"StreamingCollectionEncodingToProtobuf", "StructuredAuthenticationConfiguration", "WinDSR", "WinOverlay",
		},
	},
}

var removals135 = Removals{
	Gates: Gates{
		Removed: []string{
			"AllowServiceLBStatusOnNonLB", "ComponentSLIs", "CronJobsScheduledAnnotation", "LoadBalancerIPMode",
			"PodIndexLabel", "ProbeHostPodSecurityStandards", "SizeMemoryBackedVolumes", "StatefulSetAutoDeletePVC",
			"StrictCostEnforcementForVAP", "StrictCostEnforcementForWebhooks", "UserNamespacesPodSecurityStandards",
		},
		LockedOn: []string{
			"AggregatedDiscoveryRemoveBetaType", "DisableAllocatorDualWrite", "DynamicResourceAllocation",
			"ExecProbeTimeout", "ImageMaximumGCAge", "InPlacePodVerticalScaling", "JobManagedBy",
			"PodObservedGenerationTracking", "PreferSameTrafficDistribution", "SupplementalGroupsPolicy",
			"SystemdWatchdog",
		},
		LockedOff: []string{"AllowOverwriteTerminationGracePeriodSeconds"},
	},
	KubeadmGates: []string{"WaitForAllControlPlaneComponents"},
}

var removals136 = Removals{
	Gates: Gates{
		Removed: []string{
			"CSIMigrationPortworx", "HonorPVReclaimPolicy", "InPlacePodVerticalScalingAllocatedStatus",
			"InTreePluginPortworxUnregister", "MemoryManager", "ServiceTrafficDistribution",
			"StructuredAuthorizationConfiguration", "TopologyAwareHints", "WatchFromStorageWithoutResourceVersion",
		},
		LockedOn: []string{
			"CSIServiceAccountTokenSecrets", "DRAAdminAccess", "DeclarativeValidation",
			"DisableNodeKubeProxyVersion", "ExternalServiceAccountTokenSigner", "ImageVolume", "InOrderInformers",
			"KubeletFineGrainedAuthz", "KubeletPSI", "KubeletPodResourcesDynamicResources", "KubeletPodResourcesGet",
			"MutableCSINodeAllocatableCount", "NodeLogQuery", "ProcMountType", "SELinuxChangePolicy",
			"SELinuxMountReadWriteOncePod", "TopologyManagerPolicyOptions", "UserNamespacesSupport",
			"VolumeAttributesClass",
		},
		LockedOff: []string{"GitRepoVolumeDriver", "SeparateCacheWatchRPC"},
	},
	KubeadmGates: []string{"ControlPlaneKubeletLocalMode"},
}

var removals137 = Removals{
	Flags: map[string][]string{
		"kube-controller-manager": {"concurrent-service-syncs"},
		"kubelet": {
			"application-metrics-count-limit", "boot-id-file", "container-hints", "containerd",
			"containerd-namespace", "enable-load-reader", "event-storage-*", "global-housekeeping-interval",
			"log-cadvisor-usage", "machine-id-file", "storage-driver-*",
		},
	},
	Gates: Gates{
		Removed: []string{
			"APIServerTracing", "AnonymousAuthConfigurableEndpoints", "AnyVolumeDataSource",
			"AuthorizeNodeWithSelectors", "AuthorizeWithSelectors", "BtreeWatchCache", "ConsistentListFromCache",
			"GangScheduling", "JobBackoffLimitPerIndex", "JobPodReplacementPolicy", "JobSuccessPolicy",
			"LogarithmicScaleDown", "OrderedNamespaceDeletion", "PodLifecycleSleepAction",
			"PodLifecycleSleepActionAllowZero", "PreventStaticPodAPIReferences", "RelaxedDNSSearchValidation",
			"ResilientWatchCacheInitialization", "RetryGenerateName", "SchedulerQueueingHints", "SidecarContainers",
			"StreamingCollectionEncodingToJSON", "StreamingCollectionEncodingToProtobuf",
			"StructuredAuthenticationConfiguration", "WorkloadAwarePreemption",
		},
		LockedOn: []string{
			"DRAExtendedResource", "DRAPrioritizedList", "DRAResourceClaimDeviceStatus",
			"DisableCPUQuotaWithExclusiveCPUs", "HPAConfigurableTolerance", "HostnameOverride",
			"InPlacePodVerticalScalingInitContainers", "NodeDeclaredFeatures", "PLEGOnDemandRelist",
			"PodReadyToStartContainersCondition", "RelaxedServiceNameValidation",
			"WatchCacheInitializationPostStartHook",
		},
		LockedOff: []string{"DeclarativeValidationTakeover"},
	},
	KubeadmGates: []string{"NodeLocalCRISocket", "PublicKeysECDSA"},
}

var (
	etcdRemovals36 = []string{"enable-v2", "experimental-enable-v2v3", "proxy", "proxy-*"}
	etcdRemovals37 = []string{"discovery", "discovery-proxy", "experimental-*"}
)
