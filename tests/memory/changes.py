"""Changes to a memory that several tests make and take back."""

from tests.world import bash, last_result, observe


def port(world, number, **more):
    def kept(request):
        return observe(f"The port is {number}", last_result(request, f"listen {number}"), **more)

    write = bash(f"echo lis''ten $(({number - 1} + 1)) > conf")
    world.run(wake=[write], dream=[bash("cat conf"), kept])


def undo(world, change):
    with world.curator() as curator:
        return curator.undo(change)
