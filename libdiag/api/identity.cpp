// Verbs handles are not the kernel's IDs, so an object is found by ruling out all that it cannot be.
#include <unistd.h>

#include "diag/verbs.hpp"
#include "host/resources.hpp"

namespace diag {
namespace {

class Search {
public:
    Search(const ibv_context* context, ResourceType type, const Relatives& relatives)
        : device_(context->device->name), type_(type) {
        // The kernel pages by position, so an object can be passed over while another is destroyed. Twice is unlikely.
        read_tables();
        read_tables();
        // Intel's driver tells the kernel another size of a CQ than it tells the program.
        knows_cq_sizes_ =
            Directory(Directory::fetch_directly, context->device->ibdev_path).number("device/vendor") != 0x8086U;
        const auto learn = [&](const auto* relative) {
            if (relative->context->device->name != device_) return;
            if (const auto found = candidates(relative); found.size() == 1)
                note_pd(relative->pd, found[0]->number("pdn"));
        };
        std::ranges::for_each(relatives.qps, learn);
        if (!incomplete_.contains(ResourceType::mr)) std::ranges::for_each(relatives.mrs, learn);
    }

    template <class Object>
    Identity identify(const Object* object) const {
        Identity identity{Identity::Outcome::not_found, device_, std::string(name_of(type_)), {}};
        for (const Resource* each : candidates(object)) identity.ids.push_back(static_cast<std::uint32_t>(*each->id()));
        // A QP's number is its ID, so it needs no table.
        if constexpr (std::is_same_v<Object, ibv_qp>) {
            if (incomplete_.contains(ResourceType::qp)) identity.ids.assign(1, object->qp_num);
        }
        if (!identity.ids.empty())
            identity.outcome = identity.ids.size() == 1 ? Identity::Outcome::found : Identity::Outcome::ambiguous;
        return identity;
    }

private:
    using Known = std::map<const void*, std::uint64_t>;
    using Candidates = std::vector<const Resource*>;

    void read_tables() {
        ResourceTables tables =
            read_resources(all_resource_types, [&](const std::string& name) { return name == device_; }).or_throw();
        const bool is_stuck = tables.incomplete.size() == all_resource_types.size();
        if (is_stuck || (type_ != ResourceType::qp && tables.incomplete.contains(type_))) fail(tables.errors.back());
        incomplete_.merge(tables.incomplete);
        for (Resource& each : tables.resources) {
            if (const auto id = each.id()) resources_.insert_or_assign({each.type, *id}, std::move(each));
        }
    }

    // Whether `object` can have that ID, given the IDs of it and of its like that are known.
    static bool can_be(const Known& known, const void* object, std::optional<std::uint64_t> id) {
        return !id || std::ranges::all_of(
                          known, [&](const auto& entry) { return (entry.first == object) == (entry.second == *id); });
    }

    void note_pd(const ibv_pd* pd, std::optional<std::uint64_t> pdn) {
        if (pdn) pds_[pd] = *pdn;
        for (const Resource* each : ours(ResourceType::pd, [&](const Resource& any) { return any.id() == pdn; })) {
            if (const auto ctxn = each->number("ctxn")) contexts_[pd->context] = *ctxn;
        }
    }

    // An object whose owner is out of sight may be ours too.
    Candidates ours(ResourceType type, const std::function<bool(const Resource&)>& fits) const {
        Candidates found;
        for (const auto& [key, each] : resources_) {
            const bool foreign =
                !each.module.empty() || (each.process && std::cmp_not_equal(each.process->pid, getpid()));
            if (each.type == type && each.id() && !foreign && fits(each)) found.push_back(&each);
        }
        return found;
    }

    Candidates candidates(const ibv_qp* qp) const {
        return ours(ResourceType::qp, [&](const Resource& each) { return each.id() == qp->qp_num; });
    }
    // Keys are shown only to the privileged.
    Candidates candidates(const ibv_mr* mr) const {
        return ours(ResourceType::mr, [&](const Resource& each) {
            return each.number("mrlen") == mr->length && each.number("lkey").value_or(mr->lkey) == mr->lkey &&
                   can_be(pds_, mr->pd, each.number("pdn"));
        });
    }
    Candidates candidates(const ibv_pd* pd) const {
        return ours(ResourceType::pd, [&](const Resource& each) {
            return can_be(pds_, pd, each.id()) && can_be(contexts_, pd->context, each.number("ctxn"));
        });
    }
    Candidates candidates(const ibv_cq* cq) const {
        const Candidates all = ours(ResourceType::cq, [&](const Resource& each) {
            return can_be(contexts_, cq->context, each.number("ctxn"));
        });
        Candidates sized = all;
        std::erase_if(sized,
                      [&](const Resource* each) { return each->number("cqe") != static_cast<std::uint64_t>(cq->cqe); });
        return knows_cq_sizes_ && !sized.empty() ? sized : all;
    }

    std::string device_;
    ResourceType type_;
    std::map<std::pair<ResourceType, std::uint64_t>, Resource> resources_;
    std::set<ResourceType> incomplete_;
    bool knows_cq_sizes_ = true;
    Known pds_, contexts_;
};

}  // namespace

Identity v1::identify(const ibv_qp* qp) { return Search(qp->context, ResourceType::qp, {}).identify(qp); }
Identity v1::identify(const ibv_mr* mr, const Relatives& relatives) {
    return Search(mr->context, ResourceType::mr, relatives).identify(mr);
}
Identity v1::identify(const ibv_pd* pd, const Relatives& relatives) {
    return Search(pd->context, ResourceType::pd, relatives).identify(pd);
}
Identity v1::identify(const ibv_cq* cq, const Relatives& relatives) {
    return Search(cq->context, ResourceType::cq, relatives).identify(cq);
}

}  // namespace diag
