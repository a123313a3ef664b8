from apps.backends.environment import rank_environment
from apps.formats.job import skypilot_scripts
from tests.backends.host import attempt

ADDRESSES = ["10.0.0.1", "10.0.0.2", "10.0.0.3", "10.0.0.4"]


def test_a_rank_learns_its_place_and_the_job_cannot_override_it():
    spec = attempt(4, slice_nodes=2, env={"EPOCHS": "3", "PET_NODE_RANK": "0"})
    assert rank_environment(spec, 3, ADDRESSES, 29500) == {
        "EPOCHS": "3",
        "PET_RDZV_BACKEND": "static",
        "PET_RDZV_ID": "rackconsole-7-1",
        "PET_NNODES": "4",
        "PET_NPROC_PER_NODE": "4",
        "PET_NODE_RANK": "3",
        "PET_MASTER_ADDR": "10.0.0.1",
        "PET_MASTER_PORT": "29500",
        "TORCH_ELASTIC_SHUTDOWN_TIMEOUT": "90",
        "SKYPILOT_NODE_RANK": "3",
        "SKYPILOT_NODE_IPS": "10.0.0.1\n10.0.0.2\n10.0.0.3\n10.0.0.4",
        "SKYPILOT_NUM_NODES": "4",
        "SKYPILOT_NUM_GPUS_PER_NODE": "4",
        "SKYPILOT_SETUP_NODE_RANK": "3",
        "SKYPILOT_SETUP_NODE_IPS": "10.0.0.1\n10.0.0.2\n10.0.0.3\n10.0.0.4",
        "SKYPILOT_SETUP_NUM_GPUS_PER_NODE": "4",
        "SKYPILOT_TASK_ID": "rackconsole-7",
        "RACKCONSOLE_JOB_ID": "7",
        "RACKCONSOLE_ATTEMPT": "1",
        "RACKCONSOLE_RANK": "3",
        "RACKCONSOLE_NODE_RANK": "3",
        "RACKCONSOLE_NUM_NODES": "4",
        "RACKCONSOLE_NODE": "n3",
        "RACKCONSOLE_RACK": "rack1",
        "RACKCONSOLE_SLICE": "1",
        "RACKCONSOLE_SLICE_NODES": "2",
        "RACKCONSOLE_NODES": "n0\nn1\nn2\nn3",
        "RACKCONSOLE_MASTER_NODE": "n0",
        "RACKCONSOLE_GPUS": "0,1,2,3",
    }


def test_a_new_attempt_changes_only_its_number_and_rendezvous():
    first, second = (rank_environment(attempt(4, attempt=number), 0, ADDRESSES, 29500) for number in (1, 2))
    assert {name for name in first if first[name] != second[name]} == {"PET_RDZV_ID", "RACKCONSOLE_ATTEMPT"}


def test_the_task_reader_knows_which_of_skypilots_variables_are_set():
    variables = rank_environment(attempt(4), 0, ADDRESSES, 29500)

    assert {name for name in variables if name.startswith("SKYPILOT_")} == skypilot_scripts.VARIABLES
