"""Real clusters, with nodes that come and go. Each runs in a network that has only loopback."""

import pytest


def test_a_job_on_nodes_that_join_and_die(piper, isolated):
    isolated("tests.pipeline.run.two_nodes", piper)


def test_a_cluster_grows_from_no_node_loses_its_only_one_and_shrinks_in_the_tail(isolated):
    isolated("tests.pipeline.run.autoscaled")


@pytest.mark.long
def test_ray_data_before_and_after_a_run(piper, isolated):
    isolated("tests.pipeline.run.ray_data_job", piper)
