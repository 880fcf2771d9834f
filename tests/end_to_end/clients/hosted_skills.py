"""Code for OpenAI's hosted skills. It runs twice, and the server is restarted in between."""

import io
import json
import sys
import zipfile
from pathlib import Path

import openai
import pydantic
import pytest

# The client then checks each answer against its own types.
client = openai.OpenAI(
    base_url=f"{sys.argv[1]}/v1",
    api_key=sys.argv[2],
    max_retries=0,
    _strict_response_validation=True,
)
SKILL = b"---\nname: tally\ndescription: Adds up a column of numbers.\n---\nRun scripts/sum.sh.\n"
STATE = Path("state.json")


def files(word):
    script = f'awk \'{{ n += $1 }} END {{ print "{word}", n }}\' "$1" | tee total.txt\n'.encode()
    return [("tally/SKILL.md", SKILL), ("tally/scripts/sum.sh", script)]


def zipped(word):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packing:
        for path, content in files(word):
            packing.writestr(path, content)
    return ("tally.zip", archive.getvalue())


def shell(skill, file):
    reference = {"type": "skill_reference", "skill_id": skill}
    environment = {"type": "container_auto", "skills": [reference], "file_ids": [file]}
    return [{"type": "shell", "environment": environment}]


def before_restart():
    skill = client.skills.create(files=files("Sum"))
    assert (skill.name, skill.default_version) == ("tally", "1")
    assert client.skills.versions.create(skill.id, files=zipped("Total")).version == "2"
    assert client.skills.retrieve(skill.id).default_version == "1"
    assert client.skills.update(skill.id, default_version="2").default_version == "2"
    file = client.files.create(file=("五月.csv", b"1\n2\n"), purpose="user_data")
    response = client.responses.create(
        model="gpt-5.6",
        input="Add up the column\nrun: echo 4 >> 五月.csv\nrun: sh scripts/sum.sh 五月.csv",
        tools=shell(skill.id, file.id),
    )
    assert response.output[3].output[0].stdout == "Total 7\n", response
    STATE.write_text(json.dumps([skill.id, file.id, response.id]))


def after_restart():
    skill, file, previous = json.loads(STATE.read_text())
    with client.responses.stream(
        model="gpt-5.6",
        input="run: echo 8 >> 五月.csv; sh scripts/sum.sh 五月.csv\nsay: It is in total.txt.",
        tools=shell(skill, file),
        previous_response_id=previous,
    ) as stream:
        deltas = [event.delta for event in stream if event.type == "response.output_text.delta"]
        response = stream.get_final_response()
    assert deltas == ["Wait.", "It is in total.txt."], deltas
    assert client.responses.retrieve(response.id).output_text == response.output_text
    assert [item.role for item in client.responses.input_items.list(response.id)] == ["user"]
    cited = {note.filename: note for note in response.output[-1].content[0].annotations}
    total = cited["total.txt"]
    assert (total.start_index, total.end_index) == (9, 18)
    content = client.containers.files.content.retrieve(
        total.file_id, container_id=total.container_id
    )
    assert content.read() == b"Total 15\n"
    listed = {
        it.path: it.source for it in client.containers.files.list(total.container_id, limit=1)
    }
    assert listed == {"/mnt/data/五月.csv": "user", "/mnt/data/total.txt": "assistant"}, listed
    containers(file)
    versions(skill)
    structured_output()
    assert client.files.content(file).read() == b"1\n2\n"
    assert [client.files.delete(it.id).id for it in client.files.list()] == [file]
    client.responses.delete(response.id)
    for find in [
        lambda: client.files.retrieve(file),
        lambda: client.responses.retrieve(response.id),
    ]:
        with pytest.raises(openai.NotFoundError):
            find()


def containers(file):
    expiry = {"anchor": "last_active_at", "minutes": 20}
    box = client.containers.create(
        name="box", file_ids=[file], memory_limit="1g", expires_after=expiry
    )
    added = client.containers.files.create(box.id, file=("b.txt", b"5\n"))
    environment = {"type": "container_reference", "container_id": box.id}
    response = client.responses.create(
        model="gpt-5.6",
        input="run: cat 五月.csv b.txt; exit 3",
        tools=[{"type": "shell", "environment": environment}],
    )
    [output] = response.output[1].output
    assert (output.stdout, output.outcome.exit_code) == ("1\n2\n5\n", 3), output
    client.containers.files.delete(added.id, container_id=box.id)
    assert [it.bytes for it in client.containers.files.list(box.id)] == [4]
    assert [it.id for it in client.containers.list(name="box")] == [box.id]
    for container in client.containers.list(limit=1):
        client.containers.delete(container.id)
    assert client.containers.list().data == []


def versions(skill):
    archive = zipfile.ZipFile(io.BytesIO(client.skills.content.retrieve(skill).read()))
    assert [(path, archive.read(path)) for path in archive.namelist()] == files("Total")
    assert [it.version for it in client.skills.versions.list(skill, limit=1)] == ["2", "1"]
    with pytest.raises(openai.BadRequestError, match="default"):
        client.skills.versions.delete("2", skill_id=skill)
    with pytest.raises(openai.UnprocessableEntityError, match="the archive is refused"):
        client.skills.create(files=[*files("Sum"), ("../a.txt", b"")])
    client.skills.versions.delete("1", skill_id=skill)
    assert client.skills.versions.create(skill, files=files("Sum"), default=True).version == "3"
    assert client.skills.delete(skill).deleted
    assert client.skills.list().data == []


def structured_output():
    class Count(pydantic.BaseModel):
        sheep: int

    response = client.responses.parse(model="gpt-5.6", input='say: {"sheep": 3}', text_format=Count)
    assert response.output_parsed == Count(sheep=3)


after_restart() if STATE.exists() else before_restart()
print("all well")
