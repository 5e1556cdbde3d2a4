from symbiote import Host


async def test_a_program_run_from_the_home_folder_leaves_the_personal_agent_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with Host():
        assert (tmp_path / ".symbiote-app/state").is_dir() and not (tmp_path / ".symbiote").exists()
