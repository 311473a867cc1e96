"""Real clusters, with nodes that come and go. Each runs in a network that has only loopback."""


def test_a_job_on_nodes_that_join_and_die(piper, isolated):
    isolated("tests.pipeline.run.two_nodes", piper)


def test_a_cluster_grows_from_no_node_loses_its_only_one_and_shrinks_in_the_tail(isolated):
    isolated("tests.pipeline.run.autoscaled")
