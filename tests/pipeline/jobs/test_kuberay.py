import shlex

import jsonschema
import pytest
import yaml

from pipeline.cli.run import run
from scripts.oracles import PROJECT

JOB = yaml.safe_load((PROJECT / "jobs/kuberay.yaml").read_text())


def closed(schema):
    """Kubernetes drops a key that it does not know, so a misspelt one must fail here."""
    if not isinstance(schema, dict):
        return schema
    schema = {key: closed(value) for key, value in schema.items()}
    return schema | {"additionalProperties": False} if "properties" in schema else schema


def test_the_example_fits_kuberays_schema(shared):
    if not (file := shared / "kuberay/ray.io_rayjobs.yaml").exists():
        pytest.skip("needs KubeRay's ray-operator/config/crd/bases/ray.io_rayjobs.yaml in ../shared/kuberay")
    definition = yaml.load(file.read_text(), yaml.CSafeLoader)["spec"]
    versions = {f"{definition['group']}/{each['name']}": each for each in definition["versions"]}
    validator = jsonschema.Draft4Validator(closed(versions[JOB["apiVersion"]]["schema"]["openAPIV3Schema"]))
    validator.validate(JOB)
    assert JOB["kind"] == definition["names"]["kind"]
    assert not validator.is_valid(JOB | {"spec": JOB["spec"] | {"backofLimit": 3}})


def test_it_grows_from_no_node_to_the_workers_that_it_asks_for_with_the_images_ray():
    cluster = JOB["spec"]["rayClusterSpec"]
    (group,) = cluster["workerGroupSpecs"]
    flags = run.make_context("run", shlex.split(JOB["spec"]["entrypoint"])[4:]).params
    assert cluster["enableInTreeAutoscaling"]
    assert (group["minReplicas"], group["maxReplicas"]) == (0, flags["max_workers"])
    assert f"ray=={cluster['rayVersion']}\n" in (PROJECT / "constraints/common.txt").read_text()
