"""DRA objects as NVIDIA's driver and its users write them, for saved files and the lab alike."""

GPU = "nvidia.com/gpu"
GPUS, CHANNELS = "gpu.nvidia.com", "compute-domain.nvidia.com"


def dra_object(kind, name, spec, version="v1"):
    return {
        "apiVersion": f"resource.k8s.io/{version}",
        "kind": kind,
        "metadata": {"name": name},
        "spec": spec,
    }


def gpu_slice(node, gpus=4, *, driver=GPUS, generation=1, version="v1"):
    details = {"attributes": {"type": {"string": "gpu"}, "productName": {"string": "NVIDIA GB200"}}}
    details = {"basic": details} if version == "v1beta1" else details
    spec = {
        "driver": driver,
        "nodeName": node,
        "pool": {"name": node, "generation": generation, "resourceSliceCount": 1},
        "devices": [{"name": f"gpu-{index}", **details} for index in range(gpus)],
    }
    return dra_object("ResourceSlice", f"{node}-{driver}-{generation}", spec, version)


def request(count=None, version="v1", **fields):
    exactly = {"deviceClassName": GPUS, "count": count, **fields}
    return {"name": "r", **(exactly if version == "v1beta1" else {"exactly": exactly})}


def template(name, asked):
    return dra_object("ResourceClaimTemplate", name, {"spec": {"devices": {"requests": [asked]}}})


def claim(name, node, indexes, driver=GPUS, **fields):
    results = [{"driver": driver, "pool": node, "device": f"gpu-{index}", **fields} for index in indexes]
    return dra_object("ResourceClaim", name, {}) | {
        "status": {"allocation": {"devices": {"results": results}}}
    }


def claiming(claims=(), templates=()):
    """Return the part of a pod's spec that names these."""
    named = [{"name": name, "resourceClaimName": name} for name in claims]
    return {"resourceClaims": named + [{"name": it, "resourceClaimTemplateName": it} for it in templates]}
